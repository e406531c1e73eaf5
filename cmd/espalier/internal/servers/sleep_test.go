package servers

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
)

func TestARequestCountsAsUseForAsLongAsItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var last atomic.Pointer[time.Time]
		idleAfter := func(wait time.Duration) time.Duration {
			time.Sleep(wait) // The clock is the test's own.
			return time.Since(*last.Load())
		}
		use := startUseRecorder(t.Context(), func() error {
			last.Store(new(time.Now()))
			return nil
		})
		send := func(ctx context.Context, from string) {
			caller := authenticator.RequestFunc(func(*http.Request) (*authenticator.Response, bool, error) {
				return &authenticator.Response{User: &user.DefaultInfo{Name: from}}, true, nil
			})
			_, known, err := use.watching(caller).AuthenticateRequest(httptest.NewRequestWithContext(ctx, "GET", "/api", nil))
			require.NoError(t, err)
			require.True(t, known)
		}

		send(t.Context(), "system:kube-controller-manager")
		assert.Equal(t, time.Minute, idleAfter(time.Minute))

		watch, end := context.WithCancel(t.Context())
		send(watch, "ada")
		assert.LessOrEqual(t, idleAfter(time.Minute), usePrecision)

		end()
		assert.GreaterOrEqual(t, idleAfter(time.Minute), time.Minute-2*usePrecision)
	})
}
