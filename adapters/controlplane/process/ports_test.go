package process

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPortThatIsAboutToBeGivenUpIsAwaited(t *testing.T) {
	dying, err := net.Listen("tcp", address(0))
	require.NoError(t, err)
	time.AfterFunc(lockTimeout/20, func() { _ = dying.Close() })

	require.NoError(t, awaitFree(dying.Addr().(*net.TCPAddr).Port))
}
