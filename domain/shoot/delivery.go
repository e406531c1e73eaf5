package shoot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

// ExtensionObject is an extension object in a Shoot's namespace on the Seed. The zero value is an absent one.
type ExtensionObject struct {
	object.Meta
	extension.Resource
	// Request is what we last asked of it.
	Request Request
	// Pending is true until the extension has removed the annotation gardener.cloud/operation.
	Pending bool

	ObservedGeneration int64
	Operation          Operation
	// Error is its status.lastError.
	Error *CodedError
	// Reports are the conditions that its extension has set.
	Reports []object.Condition

	// Networks are reported by an Infrastructure, UserData by an OperatingSystemConfig.
	Networks Networks
	UserData string
	// Host and RecordType are a DNSRecord's.
	Host, RecordType string
	// ListsMachines is true for a Worker of Espalier's own provider or of the simulator, which reports its Machines.
	ListsMachines bool
	Machines      []Machine
}

// Machine is how one machine of a pool stands.
type Machine struct {
	Name, Pool, Zone  string
	KubernetesVersion string
	Phase             string
	// Detail says what the machine waits for, or what is wrong with it.
	Detail string
}

// Request is a trigger or a deletion. Each attempt makes at most one for an object.
type Request struct {
	Attempt string
	At      time.Time
}

// Networks are the address ranges that a Shoot's infrastructure has.
type Networks struct{ Nodes, Pods, Services, Egress []string }

func (n Networks) equal(other Networks) bool {
	return slices.Equal(n.Nodes, other.Nodes) && slices.Equal(n.Pods, other.Pods) &&
		slices.Equal(n.Services, other.Services) && slices.Equal(n.Egress, other.Egress)
}

// Find returns the object that an order is for, or an absent one.
func (order Order) Find(objects []ExtensionObject) ExtensionObject {
	return object.First(objects, func(o ExtensionObject) bool {
		return o.Kind == order.Kind && o.Key.Name == order.Name
	})
}

// Deliver returns the writes that a step's extension objects need, and the step's outcome.
// differing names the orders whose objects exist with another spec.
func (step Step) Deliver(f Facts, differing []string, now time.Time) ([]Change, Outcome) {
	d := delivery{Facts: f, request: Request{Attempt: f.Attempt.ID(), At: now}}
	var outcomes []Outcome
	for _, order := range step.Orders {
		outcomes = append(outcomes, d.reconcile(order, slices.Contains(differing, order.Name)))
	}
	for _, o := range f.Objects {
		if step.Migrates {
			outcomes = append(outcomes, d.migrate(o))
		}
		if step.Removes != nil && step.Removes(o) {
			outcome := d.remove(o)
			if !step.Detached {
				outcomes = append(outcomes, outcome)
			}
		}
	}
	outcome := combineOutcomes(outcomes)
	if outcome.done() {
		outcome.Write = step.followUp(f)
	}
	return d.changes, outcome
}

// delivery collects the writes of one step.
type delivery struct {
	Facts
	request Request
	changes []Change
}

func (d *delivery) reconcile(order Order, differs bool) Outcome {
	o := order.Find(d.Objects)
	unready, withState := o.unready(order), d.Shoot.restoresStateOf(o)
	isCurrent := o.Exists() && unready == "" && !differs && !withState
	switch {
	case o.Terminating, o.needsReplacing(order):
		return d.remove(o) // A later pass creates it anew.
	case o.Request.Attempt == d.request.Attempt: // This attempt has triggered it already.
	case order.Task != "" && isCurrent && !slices.Contains(d.Shoot.Tasks, order.Task):
	// The object is ready and up to date, and no task asks for its reconciliation.
	default:
		trigger := Trigger{Shoot: d.Shoot, Order: order, Seen: o.Meta, Request: d.request, WithState: withState}
		d.changes = append(d.changes, trigger)
		o.Key = object.Key{Namespace: string(d.Shoot.Status.TechnicalID), Name: order.Name}
		o.Resource, o.Request, o.Pending = order.Resource, d.request, true
		unready = o.unready(order)
	}
	if unready == "" {
		return Outcome{}
	}
	limits := waitLimitsFor(order.Resource, d.Catalog)
	return d.await(o, "become ready", "reconciliation", unready, limits.grace, limits.timeout)
}

// needsReplacing is true if the object differs from the order in a field that cannot change.
func (o ExtensionObject) needsReplacing(order Order) bool {
	return o.Exists() && (o.Type != order.Type || o.Host != order.Record.Host || o.RecordType != order.Record.Type)
}

// unready says why the object is not ready, or returns "".
func (o ExtensionObject) unready(order Order) string {
	predatesRequest := o.Operation.Updated.Before(o.Request.At.Truncate(time.Second))
	switch {
	case o.Pending:
		return "its extension has not picked it up"
	case o.Error != nil:
		return "it reports an error: " + object.Excerpt(o.Error.Message)
	case o.Kind == extension.Worker && o.Operation.State == Processing && o.Operation.Description != "":
		return "its extension has not finished: " + object.Excerpt(o.Operation.Description)
	case o.ObservedGeneration != o.Generation, o.Operation.State != Succeeded, predatesRequest:
		return "its extension has not finished"
	case order.Name == order.Pool.UserData() && o.UserData == "":
		return "it has not reported status.cloudConfig.secretRef"
	}
	return ""
}

// Problem says what the object's Shoot has to wait for or to worry about, or returns "".
func (o ExtensionObject) Problem() string {
	report := object.First(o.Reports, func(c object.Condition) bool { return c.Status == object.False })
	unready := o.unready(Order{})
	switch {
	case o.Terminating && o.Error == nil:
		return "it is not gone yet"
	case unready == "" && report.Type != "":
		return "it reports: " + object.Excerpt(report.Message)
	default:
		return unready
	}
}

// remove deletes the object and waits for it to go. It never takes a finalizer off: only the extension knows
// what is left in the cloud.
func (d *delivery) remove(o ExtensionObject) Outcome {
	if !o.Terminating || o.Request.Attempt != d.request.Attempt {
		d.changes, o.Request = append(d.changes, Withdraw{Object: o, Request: d.request}), d.request
	}
	why := "it is not gone yet"
	if o.Error != nil {
		why = "it reports an error: " + object.Excerpt(o.Error.Message)
	}
	limits := waitLimitsFor(o.Resource, d.Catalog)
	return d.await(o, "be deleted", "deletion", why, limits.deletionGrace, limits.timeout)
}

func (d *delivery) await(o ExtensionObject, goal, operation, why string, grace, timeout time.Duration) Outcome {
	deadline := o.Request.At.Add(timeout)
	if o.Error != nil {
		deadline = o.Request.At.Add(min(grace, timeout))
	}
	if d.request.At.Before(deadline) {
		return Outcome{WaitingFor: fmt.Sprintf("%s %s: %s", o.Kind, o.Key.Name, why), Until: deadline}
	}
	failure := &CodedError{Message: fmt.Sprintf("timed out after %v: %s", timeout, why)}
	if o.Error != nil {
		failure.Codes = o.Error.Codes
		failure.Message = fmt.Sprintf("error during %s: %s", operation, object.Excerpt(o.Error.Message))
	}
	failure.Message = fmt.Sprintf("Error while waiting for %s %s to %s: %s", o.Kind, o.Key, goal, failure.Message)
	return Outcome{Err: failure}
}

// combineOutcomes waits while any object may still succeed, and then fails with every error.
func combineOutcomes(outcomes []Outcome) Outcome {
	var waiting Outcome
	var failure *CodedError
	for _, o := range outcomes {
		if coded, ok := o.Err.(*CodedError); ok { //nolint:errorlint // await gives no other.
			failure = failure.and(coded)
		} else if o.WaitingFor != "" {
			waiting.WaitingFor = cmp.Or(waiting.WaitingFor, o.WaitingFor)
			waiting.Until = object.Earlier(waiting.Until, o.Until)
		}
	}
	if waiting.WaitingFor == "" && failure != nil {
		return Outcome{Err: failure}
	}
	return waiting
}

// followUp returns the next write to the Shoot that a finished step calls for, if any.
func (step Step) followUp(f Facts) Change {
	s := f.Shoot
	left := slices.DeleteFunc(slices.Clone(s.Tasks), func(t Task) bool { return slices.Contains(step.Tasks, t) })
	if len(left) < len(s.Tasks) {
		return SetTasks{Shoot: s.Meta, Tasks: left}
	}
	if step.Name != DeployInfrastructure || len(step.Orders) == 0 {
		return nil
	}
	reported := step.Orders[0].Find(f.Objects).Networks
	switch {
	case !reported.equal(s.Status.Networks):
		status := s.Status
		status.Networks = reported
		return SetStatus{Shoot: s, Status: status}
	case s.NodeRange == "" && len(reported.Nodes) > 0:
		return SetNodeRange{Shoot: s.Meta, CIDR: reported.Nodes[0]}
	}
	return nil
}
