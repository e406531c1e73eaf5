package suite

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// recorder notes how a test would have ended.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) Skipf(string, ...any) {
	r.outcome = "skipped"
	runtime.Goexit()
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.outcome = "failed: " + fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestASuiteRunsWhenAskedForAndFailsIfItCannot(t *testing.T) {
	for _, c := range []struct {
		asked         string
		programs      []string
		want, ifShort string
	}{
		{"", nil, "skipped", "skipped"},
		{"long", []string{"no-such-program"}, "skipped", "skipped"},
		{"long, chart", nil, "ran", "skipped"},
		{"all", nil, "ran", "skipped"},
		{"chart", []string{"no-such-program"}, "failed: .*no-such-program", "skipped"},
		{"chart,lung", nil, `failed: .*no suite "lung"`, `failed: .*no suite "lung"`},
	} {
		t.Setenv(Variable, c.asked)
		r := &recorder{TB: t, outcome: "ran"}
		var test sync.WaitGroup
		test.Go(func() { Need(r, Chart, c.programs...) })
		test.Wait()

		if testing.Short() {
			c.want = c.ifShort
		}
		assert.Regexp(t, c.want, r.outcome, c.asked)
	}
}

func TestASampleIsSpreadEvenlyAndTheLongSuiteGetsAll(t *testing.T) {
	cases := []int{0, 1, 2, 3, 4, 5, 6, 7, 8}
	t.Setenv(Variable, "")
	assert.Equal(t, []int{1, 4, 7}, Sample(t, 3, cases))
	assert.Equal(t, cases, Sample(t, 20, cases))

	if !testing.Short() {
		t.Setenv(Variable, string(Long))
		assert.Equal(t, cases, Sample(t, 3, cases))
	}
}
