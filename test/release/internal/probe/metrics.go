package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/espalier-project/espalier/adapters/metrics"
)

// A Desc shows its name and labels only as text.
var descText = regexp.MustCompile(`^Desc\{fqName: "(\w+)".*variableLabels: \{(.*)\}\}$`)

// metricsAndLabels also finds the metrics that a scrape shows only at times, such as the date of a stale Project.
func metricsAndLabels() ([]string, error) {
	registry := prometheus.NewRegistry()
	if _, err := metrics.New(registry); err != nil {
		return nil, err
	}
	descs := make(chan *prometheus.Desc)
	go func() {
		registry.Describe(descs)
		close(descs)
	}()
	var items []string
	for desc := range descs {
		match := descText.FindStringSubmatch(desc.String())
		if match == nil {
			return nil, fmt.Errorf("cannot find a name and labels in %s", desc)
		}
		name, labels := match[1], match[2]
		items = append(items, name)
		for label := range strings.FieldsFuncSeq(labels, func(r rune) bool { return r == ',' }) {
			items = append(items, name+"{"+label+"}")
		}
	}
	return items, nil
}
