// Keeps payloads, and makes more replies that it drops.
package main

import (
	"runtime"
	"time"
)

var kept [][]byte
var reply []byte

//go:noinline
func busyReply() { reply = make([]byte, 16000) }

//go:noinline
func leakPayload() []byte {
	payload := make([]byte, 4000)
	copy(payload, "PASSWORD")
	return payload
}

func main() {
	runtime.MemProfileRate = 32 << 10 // so that a few seconds are enough
	runtime.MemProfile(nil, false)    // without a reader, the linker turns the profile off
	kept = make([][]byte, 0, 50000)
	println("ready")
	for len(kept) < cap(kept) {
		busyReply()
		kept = append(kept, leakPayload())
		if len(kept)%25 == 0 {
			runtime.GC()
		}
		time.Sleep(10 * time.Millisecond)
	}
}
