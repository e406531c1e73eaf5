package bench

import (
	"math"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// service is a process that is started again, as by an init system.
type service struct {
	*harness.Program
	path string
	args []string
	// metricsLine is what the process prints once it is ready. Its group is the metricsURL.
	metricsLine *regexp.Regexp
	metricsURL  string
}

// start returns once the process is ready, or has ended.
func (s *service) start(t *testing.T) {
	s.Program = harness.Start(t, []string{"PATH=/usr/bin:/bin"}, s.path, s.args...)
	require.Eventually(t, func() bool {
		match := s.metricsLine.FindStringSubmatch(s.Stdout.String() + s.Stderr.String())
		if match != nil {
			s.metricsURL = match[1]
		}
		return match != nil || s.HasExited()
	}, soakPatience, 100*time.Millisecond)
}

// footprint is what a process holds. Ports are among its descriptors, and the heap's goal is twice what is live.
type footprint struct {
	pid, children                        int
	goroutines, descriptors, heapGoalMiB float64
}

func (s *service) footprint(t require.TestingT) footprint {
	metrics := harness.HTTPGet(t, s.metricsURL+"/metrics")
	value := func(name string) float64 {
		text := regexp.MustCompile(`\n` + name + ` (\S+)`).FindStringSubmatch(metrics)[1]
		return harness.Must(strconv.ParseFloat(text, 64))(t)
	}
	return footprint{
		pid:         s.Command.Process.Pid,
		children:    len(s.Children(t)),
		goroutines:  value("go_goroutines"),
		descriptors: value("process_open_fds"),
		heapGoalMiB: math.Round(value("go_memstats_next_gc_bytes") / mebibyte),
	}
}

// settledFootprint waits until the process has exactly the children that it should.
func (s *service) settledFootprint(t *testing.T, children int) (settled footprint) {
	harness.Eventually(t, func(c *assert.CollectT) {
		settled = s.footprint(c)
		assert.Equal(c, children, settled.children)
	})
	return settled
}

func (s *service) assertNoLeak(t *testing.T, was footprint) {
	var is footprint
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		is = s.footprint(c)
		assert.Equal(c, was.pid, is.pid, "it has ended by itself")
		assert.Equal(c, was.children, is.children)
		assert.LessOrEqual(c, is.goroutines, was.goroutines*1.1)
		assert.LessOrEqual(c, is.descriptors, was.descriptors+5)
		assert.LessOrEqual(c, is.heapGoalMiB, was.heapGoalMiB*1.5)
	}, 5*time.Minute, time.Second)
	t.Logf("%s: from %+v to %+v", s.args[0], was, is)
}
