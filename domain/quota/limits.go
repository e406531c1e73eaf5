package quota

import (
	"maps"
	"slices"
)

// Request is a creation or an edit of a Shoot, as one Quota sees it.
type Request struct {
	// Before is empty if the Shoot is new, or has not been under this Quota so far.
	Before, After Amounts
}

// Raised returns the metrics that the Quota limits and the request asks more of. Only these are judged,
// so a Shoot that is over its Quota can still be edited and shrunk.
func (q Quota) Raised(r Request) []Metric {
	notRaised := func(metric Metric) bool { return r.After[metric] <= r.Before[metric] }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(q.Limits)), notRaised)
}

// Exceeded returns the metrics for which the request is refused, given what the Quota's other Shoots need.
func (q Quota) Exceeded(r Request, others Amounts) []Metric {
	fits := func(metric Metric) bool { return others[metric]+r.After[metric] <= q.Limits[metric] }
	return slices.DeleteFunc(q.Raised(r), fits)
}
