package seed_test

import (
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

func ExampleMonitor() {
	renewed := time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)
	policy := seed.MonitorPolicy{Period: 40 * time.Second, ShootPeriod: 200 * time.Second}
	d := seed.Monitor(seed.Seed{Meta: object.Meta{UID: "1"}}, renewed, policy, renewed.Add(time.Minute))
	fmt.Println(d.Verdict.Message)
	// Output: The Seed has had no heartbeat since 2030-01-01T12:00:00Z.
}
