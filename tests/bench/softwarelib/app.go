// app PORT LEAK: answers requests with short-lived objects and a bounded cache, and keeps LEAK bytes of each.
package main

import (
	"bytes"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"
)

func main() {
	leak, _ := strconv.Atoi(os.Args[2])
	var lock sync.Mutex
	var cache [500][]byte
	var kept [][]byte
	requests := 0
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		garbage := bytes.Repeat([]byte{1}, 200000)
		cache[requests%len(cache)] = append([]byte(nil), garbage[:20000]...)
		requests++
		if leak > 0 {
			kept = append(kept, bytes.Repeat([]byte{1}, leak))
		}
		w.WriteHeader(204)
	})))
}
