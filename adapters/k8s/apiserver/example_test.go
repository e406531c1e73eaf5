package apiserver_test

import (
	"context"
	"log"
	"net"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver"
)

// This is what `espalier apiserver` does in a pod.
func ExampleNew() {
	listener, err := net.Listen("tcp", "127.0.0.1:8443")
	if err != nil {
		log.Fatal(err)
	}
	server, err := apiserver.New(apiserver.Config{
		Listener:         listener,
		CertFile:         "tls.crt",
		KeyFile:          "tls.key",
		EtcdURLs:         []string{"http://127.0.0.1:2379"},
		EncryptionConfig: "encryption.yaml",
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(server.Run(context.Background()))
}
