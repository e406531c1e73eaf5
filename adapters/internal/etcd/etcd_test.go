package etcd

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEtcdIsDefragmentedOnlyWhenThatFreesEnough(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		size, inUse int64
		full, want  bool
	}{
		"half of a large file is free":    {size: 200 * mib, inUse: 100 * mib, want: true},
		"less than half is free":          {size: 200 * mib, inUse: 101 * mib},
		"most of a small file is free":    {size: 64 * mib, inUse: 1 * mib},
		"a little of a full etcd is free": {size: 2048 * mib, inUse: 2047 * mib, full: true, want: true},
		"nothing of a full etcd is free":  {size: 2048 * mib, inUse: 2048 * mib, full: true},
	} {
		assert.Equal(t, c.want, worthDefragmenting(c.size, c.inUse, c.full), name)
	}
}
