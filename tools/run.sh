# shellcheck shell=bash
# ./dev run: a collector and a reporter for this machine, until a signal or until either ends.

is_listening() {
    local host=${1%:*} port=${1##*:}
    (: <"/dev/tcp/${host//[][]/}/$port") 2>/dev/null
}

# Prints the address at which this machine reaches a collector that is started with these flags.
local_address() {
    local address=${TIDEMARK_LISTEN:-127.0.0.1:8433}
    while (($# > 0)); do
        case $1 in
        --listen) address=${2:-$address} ;;
        --listen=*) address=${1#*=} ;;
        esac
        shift
    done
    case $address in
    0.0.0.0:* | :*) echo "127.0.0.1:${address##*:}" ;;
    "[::]:"*) echo "[::1]:${address##*:}" ;;
    *) echo "$address" ;;
    esac
}

stop_programs() {
    trap '' INT TERM HUP
    local pid
    # The reporter goes first, so that its last push finds a collector.
    for pid in "$reporter" "$collector"; do
        if [[ -n $pid ]] && kill "$pid" 2>/dev/null; then
            wait "$pid" || true
        fi
    done
}

run_programs() {
    local address=$1
    shift
    collector='' reporter=''
    trap stop_programs EXIT
    trap 'exit 0' INT TERM HUP

    build/bin/tidemark-collector "$@" &
    collector=$!
    until is_listening "$address"; do
        if ! kill -0 "$collector" 2>/dev/null; then
            wait "$collector" # It has said why it ended, and its status becomes ours.
            exit
        fi
        sleep 0.05
    done
    build/bin/tidemark-reporter --collector "http://$address" --interval "${TIDEMARK_INTERVAL:-1s}" &
    reporter=$!

    printf '\nThe dashboard is at http://%s/\nPress Ctrl-C to stop.\n\n' "$address"
    wait -n "$collector" "$reporter"
}
