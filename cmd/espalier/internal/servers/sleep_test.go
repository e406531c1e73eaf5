package servers

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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
		path := filepath.Join(t.TempDir(), "last-use")
		idleAfter := func(wait time.Duration) time.Duration {
			time.Sleep(wait) // The clock is the test's own.
			synctest.Wait()
			info, err := os.Stat(path)
			require.NoError(t, err)
			return time.Since(info.ModTime())
		}
		use := startUseRecorder(t.Context(), path)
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

		require.NoError(t, os.Remove(path))
		assert.LessOrEqual(t, idleAfter(usePrecision), usePrecision, "a lost file is made again without a request")
	})
}
