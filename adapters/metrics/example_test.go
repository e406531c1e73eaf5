package metrics_test

import (
	"fmt"
	"log"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/espalier-project/espalier/adapters/metrics"
)

func ExampleNew() {
	registry := prometheus.NewRegistry()
	measure, err := metrics.New(registry)
	if err != nil {
		log.Fatal(err)
	}
	measure.Observe("greeter", time.Millisecond, true)
	fmt.Println(testutil.GatherAndCount(registry, "espalier_controller_reconcile_errors_total"))
	// Output: 1 <nil>
}
