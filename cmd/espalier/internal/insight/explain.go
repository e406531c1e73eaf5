package insight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Of an object's blockers, only this many are looked into.
const widest = 10

// The reasons that are no controller's.
const (
	hidden    object.Reason = "Hidden"
	unserved  object.Reason = "Unserved"
	unhealthy object.Reason = "Unhealthy"
)

// Explanation says why one object is as it is.
type Explanation struct {
	Object
	Reason  object.Reason `json:"reason,omitempty"`
	Message string        `json:"message,omitempty"`
	// Trouble is true if it waits for a person, or is about to be lost.
	Trouble  bool           `json:"trouble"`
	Facts    []Fact         `json:"facts,omitempty"`
	Blockers []*Explanation `json:"blockers,omitempty"`
	Next     []Step         `json:"next,omitempty"`
	Remedies []Remedy       `json:"remedies,omitempty"`
	// Hidden is what the caller was not allowed to see. Only the root of a tree has it.
	Hidden []string `json:"hidden,omitempty"`

	meta object.Meta
}

// Fact is one thing that a verdict rests on.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Step is something that will happen if nobody steps in.
type Step struct {
	// At is absent if it is due, or waits for something other than the time.
	At   *time.Time `json:"at,omitempty"`
	What string     `json:"what"`
}

// Remedy is a way forward.
type Remedy struct {
	Why string `json:"why"`
	// Commands have one word in each item.
	Commands [][]string `json:"commands"`
}

// Kinds returns those that can be explained.
func Kinds() []object.Kind {
	return []object.Kind{
		object.Project, object.Shoot, object.SecretBinding, object.CredentialsBinding, object.Secret, object.Quota,
		object.ResourceQuota, object.Seed, object.ControllerInstallation, object.ControllerRegistration, object.ControllerDeployment,
	}
}

// Explain fails for an object that is absent or hidden. kubectl starts each command that it suggests.
func (g Garden) Explain(ctx context.Context, ref object.Ref, kubectl ...string) (*Explanation, error) {
	x := &explainer{Garden: g, program: kubectl, inEvents: map[string][]object.Trouble{}}
	e, err := x.explain(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case e.Reason == hidden && !e.meta.Exists():
		return nil, fmt.Errorf("you may not read %s; ask for the right to get it", ref)
	case !e.meta.Exists():
		return nil, fmt.Errorf("there is no %s; `kubectl get %ss -A` lists those that exist", ref, strings.ToLower(string(ref.Kind)))
	}
	e.Hidden = slices.Concat(g.hiddenKinds(), slices.Compact(x.unreached))
	return e, nil
}

type explainer struct {
	Garden
	program []string
	// path has the objects that are being explained, which blockers may lead back to.
	path      []object.Ref
	unreached []string
	// inEvents has the reports of each namespace that has been looked into.
	inEvents map[string][]object.Trouble
}

func (x *explainer) explain(ctx context.Context, ref object.Ref) (*Explanation, error) {
	e := &Explanation{Object: objectOf(ref.Kind, ref.Key)}
	explain, known := map[object.Kind]func(context.Context, *Explanation) error{
		object.Project: x.project, object.Shoot: x.shoot, object.Seed: x.seed, object.ControllerInstallation: x.installation,
		object.SecretBinding: x.binding, object.CredentialsBinding: x.binding, object.Quota: x.quota,
		object.Secret: x.credentials, object.InternalSecret: x.credentials, object.WorkloadIdentity: x.credentials,
		object.ResourceQuota: x.resourceQuota, object.ControllerRegistration: x.held, object.ControllerDeployment: x.held,
	}[ref.Kind]
	if !known || slices.Contains(x.path, ref) {
		return e, nil
	}
	x.path = append(x.path, ref)
	defer func() { x.path = x.path[:len(x.path)-1] }()
	if err := explain(ctx, e); err != nil {
		return nil, err
	}
	switch {
	case e.meta.Terminating:
		e.fact("Deleted", date(e.meta.Deleted))
	case e.meta.Exists():
	case slices.Contains(x.Hidden(), ref):
		e.judge(object.Verdict{Reason: hidden, Message: "You may not read it."}, false)
	default:
		e.judge(object.Verdict{Reason: object.Gone, Message: "It does not exist."}, true)
	}
	return e, x.troubles(ctx, e)
}

// block explains what stands in an object's way.
func (x *explainer) block(ctx context.Context, e *Explanation, blockers ...object.Ref) error {
	for _, ref := range blockers {
		blocker, err := &Explanation{Object: objectOf(ref.Kind, ref.Key)}, error(nil)
		if len(e.Blockers) < widest {
			if blocker, err = x.explain(ctx, ref); err != nil {
				return err
			}
		}
		e.Blockers = append(e.Blockers, blocker)
	}
	return nil
}

// awaitDeletion is block for objects that must go first.
func (x *explainer) awaitDeletion(ctx context.Context, e *Explanation, blockers ...object.Ref) error {
	first := len(e.Blockers)
	err := x.block(ctx, e, blockers...)
	for _, b := range e.Blockers[first:] {
		switch deletion := x.kubectl("delete", b.Object); {
		case !b.meta.Exists() || b.meta.Terminating:
		case b.Kind == object.Shoot: // Whatever else ails it does not matter here.
			b.Blockers, b.Remedies = nil, nil
			b.remedy("Delete "+b.String()+", which destroys its data", x.kubectl("annotate", b.Object, "confirmation.gardener.cloud/deletion=true", "--overwrite"), deletion)
		case b.Kind != object.ControllerInstallation: // That would be made again.
			b.remedy("Delete "+b.String(), deletion)
		}
	}
	return err
}

// watchRefusals returns a function that tells whether, since the call, any read of the kinds, or else of any kind, was refused.
func (x *explainer) watchRefusals() func(...object.Kind) bool {
	before := len(x.Hidden())
	return func(kinds ...object.Kind) bool {
		return slices.ContainsFunc(x.Hidden()[before:], func(r object.Ref) bool { return len(kinds) == 0 || slices.Contains(kinds, r.Kind) })
	}
}

func (x *explainer) site(ctx context.Context, of seed.Seed) (site ports.Site, reached bool) {
	if of.Status.Cluster.Identity == "" { // Nobody has ever put anything there.
		return site, false
	}
	site, err := x.Site(ctx, of)
	if err != nil {
		x.unreached = append(x.unreached, fmt.Sprintf("The cluster of Seed %s: %v", of.Name(), err))
	}
	return site, err == nil
}

func (x *explainer) kubectl(verb string, o Object, args ...string) []string {
	command := slices.Concat(x.program, []string{verb, strings.ToLower(string(o.Kind)) + "/" + o.Name})
	if o.Namespace != "" {
		command = append(command, "-n", o.Namespace)
	}
	return append(command, args...)
}

func (x *explainer) list(args ...string) []string {
	return slices.Concat(x.program, []string{"get"}, args)
}

func (e *Explanation) judge(v object.Verdict, trouble bool) {
	e.Reason, e.Message, e.Trouble = v.Reason, v.Message, trouble
}

// fact leaves out one that has no value.
func (e *Explanation) fact(name, value string) {
	if value != "" {
		e.Facts = append(e.Facts, Fact{name, value})
	}
}

func (e *Explanation) condition(c object.Condition) {
	if c.Status != "" {
		e.fact(string(c.Type), fmt.Sprintf("%s: %s", c.Status, c.Message))
	}
}

func (e *Explanation) expect(at time.Time, what string) {
	e.Next = append(e.Next, Step{moment(at), what})
}

func (e *Explanation) then(what string) { e.expect(time.Time{}, what) }

// pending shows changes that are due. They stay due while their controller does not run.
func (e *Explanation) pending(changes []Change) {
	for _, c := range changes {
		e.then("The next pass will " + c.String() + ".")
	}
}

func (e *Explanation) remedy(why string, commands ...[]string) {
	e.Remedies = append(e.Remedies, Remedy{why, commands})
}
