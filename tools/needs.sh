# shellcheck shell=bash
# What each job of ./dev needs, and how it gets it. A need is "DEBIAN-PACKAGE KIND NAME": the package is installed
# only if no command, library, header or Python module of that name is found, wherever it came from.

PYTHON=/usr/bin/python3

needs_build() {
    cat <<END
gcc command cc
libc6-dev header stdio.h
cmake command cmake
esbuild command esbuild
ninja-build command ninja
pkgconf command pkg-config
libcurl4-openssl-dev library libcurl
libdeflate-dev library libdeflate
libdw-dev library libdw
libgnutls28-dev library gnutls
libinih-dev library inih
libjansson-dev library jansson
libmicrohttpd-dev library libmicrohttpd
libpcre2-dev library libpcre2-8
libsqlite3-dev library sqlite3
libxxhash-dev library libxxhash
libzstd-dev library libzstd
zlib1g-dev library zlib
libcsv-dev header csv.h
libiberty-dev header libiberty/demangle.h
libsnappy-dev header snappy-c.h
libunistring-dev header unistr.h
END
    [[ -n ${TIDEMARK_UPLOT_DIR:-} ]] || echo "npm command npm"
}

needs_demo() {
    echo "python3 command $PYTHON"
}

needs_lint() {
    cat <<END
libcmocka-dev library cmocka
clang-format command clang-format
clang-tidy command clang-tidy
npm command npm
python3-flake8 python flake8
shellcheck command shellcheck
END
}

needs_harness() {
    cat <<END
python3-numpy python numpy
python3-pytest python pytest
python3-snappy python snappy
prometheus command prometheus
prometheus-node-exporter command prometheus-node-exporter
prometheus-process-exporter command prometheus-process-exporter
victoria-metrics command victoria-metrics
chromium command chromium
npm command npm
procps command pmap
END
}

needs_test() {
    needs_harness
    needs_package
    cat <<END
libcmocka-dev library cmocka
clang command clang
libclang-rt-dev clang-header fuzzer/FuzzedDataProvider.h
python3-pytest-xdist python xdist
default-jdk-headless command javac
erlang-base command erl
golang-go command go
libjemalloc2 package libjemalloc2
nginx command nginx
openssl command openssl
prometheus-alertmanager command prometheus-alertmanager
strace command strace
END
}

needs_bench() {
    needs_harness
    cat <<END
collectd-core command collectd
default-jdk-headless command javac
golang-go command go
iproute2 command ip
libjetty9-java package libjetty9-java
libopenmpi-dev command mpicc
libyajl2 package libyajl2
netdata-core package netdata-core
nginx command nginx
postgresql command pgbench
redis-server command redis-server
python3-flask python flask
END
}

needs_package() {
    echo "dpkg-dev command dpkg-shlibdeps"
}

is_present() {
    case $1 in
    command) PATH=$PATH:/usr/sbin command -v "$2" ;;
    library) pkg-config --exists "$2" ;;
    header) cc -E -include "$2" - </dev/null ;;
    clang-header) test -e "$(clang -print-resource-dir)/include/$2" ;;
    python) "$PYTHON" -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$2'))" ;;
    package) [[ $(dpkg-query -W -f '${db:Status-Status}' "$2") == installed ]] ;;
    esac >/dev/null 2>&1
}

# Installs whatever the named jobs lack.
ensure() {
    local job package kind name missing=()
    while read -r package kind name; do
        is_present "$kind" "$name" || missing+=("$package")
    done < <(for job; do "needs_$job"; done | sort -u)
    ((${#missing[@]} > 0)) || return 0

    command -v apt-get >/dev/null ||
        fail "install your system's equivalents of these Debian packages, then try again: ${missing[*]}"
    if ((EUID == 0)); then
        say "installing with apt: ${missing[*]}"
        tools/install-packages "${missing[@]}"
    elif command -v sudo >/dev/null; then
        say "installing with apt, through sudo: ${missing[*]}"
        sudo tools/install-packages "${missing[@]}"
    else
        fail "there is no sudo. As root, run: $PWD/tools/install-packages ${missing[*]}"
    fi
}

ensure_node_modules() {
    [[ node_modules/.package-lock.json -nt package-lock.json ]] && return
    say "installing the JavaScript tools into node_modules/"
    npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error
}
