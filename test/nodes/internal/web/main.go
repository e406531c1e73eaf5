// Command web is the workload of the tests with nodes, and their stand-in for nginx.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	http.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "web on ", os.Getenv("NODE"))
	})
	http.HandleFunc("GET /peer", askPeer)
	http.HandleFunc("POST /deny", deny)
	if _, err := os.Stat("/tls"); err == nil {
		go func() { log.Fatal(http.ListenAndServeTLS(":8443", "/tls/tls.crt", "/tls/tls.key", nil)) }()
	}
	log.Print("web is serving")
	log.Fatal(http.ListenAndServe(":80", nil))
}

// askPeer passes on the answer of the Service "web". Each request has a lookup and a connection of its own.
func askPeer(w http.ResponseWriter, _ *http.Request) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://web/")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	_, _ = io.Copy(w, response.Body)
}

// deny is an admission webhook that refuses everything.
func deny(w http.ResponseWriter, r *http.Request) {
	var review struct{ Request struct{ UID string } }
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
		"response": {"uid": %q, "allowed": false, "status": {"message": "web says no"}}}`, review.Request.UID)
}
