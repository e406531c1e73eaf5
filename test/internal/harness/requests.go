package harness

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Observed returns a copy of the configuration that shows each request to the observer.
func Observed(config *rest.Config, observe func(*http.Request)) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { observe(r); return next.RoundTrip(r) })
	})
	return config
}

// CountLists returns an observer that counts the lists of a resource or, given "", of all resources.
func CountLists(resource string, lists *atomic.Int64) func(*http.Request) {
	requests := apirequest.RequestInfoFactory{
		APIPrefixes:          sets.NewString("api", "apis"),
		GrouplessAPIPrefixes: sets.NewString("api"),
	}
	return func(r *http.Request) {
		info, err := requests.NewRequestInfo(r)
		if err == nil && info.Verb == "list" && (resource == "" || info.Resource == resource) {
			lists.Add(1)
		}
	}
}

// HTTPGet returns the body of a response, whose status must be 200.
func HTTPGet(t require.TestingT, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

// Metric returns the value of a series, which is given with its labels.
func Metric(t require.TestingT, metricsURL, series string) float64 {
	_, rest, found := strings.Cut(HTTPGet(t, metricsURL+"/metrics"), "\n"+series+" ")
	require.True(t, found, series)
	value, _, _ := strings.Cut(rest, "\n")
	return Must(strconv.ParseFloat(value, 64))(t)
}
