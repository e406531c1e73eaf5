package kube

import "net/http"

// Fence returns a transport that lets reads through always, and writes only while refusal returns nil.
func Fence(next http.RoundTripper, refusal func() error) http.RoundTripper {
	return fence{next, refusal}
}

type fence struct {
	next    http.RoundTripper
	refusal func() error
}

func (f fence) RoundTrip(r *http.Request) (*http.Response, error) {
	err := f.refusal()
	if r.Method == http.MethodGet || err == nil {
		return f.next.RoundTrip(r)
	}
	if r.Body != nil {
		_ = r.Body.Close() // It was never read.
	}
	return nil, err
}

func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }
