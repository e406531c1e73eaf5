package sharedport

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// maxHello is ten times what a client with post-quantum keys sends.
const maxHello = 16 << 10

var errSeen = errors.New("the ClientHello has been read")

// readHello returns the server name in a client's first message, and all bytes that it has read.
func readHello(client net.Conn) (serverName string, read []byte, err error) {
	var copied bytes.Buffer
	seen := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		serverName = hello.ServerName
		return nil, errSeen
	}}
	source := io.TeeReader(io.LimitReader(client, maxHello), &copied)
	if err := tls.Server(readOnly{Conn: client, source: source}, seen).Handshake(); !errors.Is(err, errSeen) {
		return "", nil, err
	}
	return serverName, copied.Bytes(), nil
}

// readOnly keeps the alert of the handshake that we abort from reaching the client.
type readOnly struct {
	net.Conn
	source io.Reader
}

func (c readOnly) Read(p []byte) (int, error) { return c.source.Read(p) }
func (readOnly) Write([]byte) (int, error)    { return 0, io.ErrClosedPipe }
