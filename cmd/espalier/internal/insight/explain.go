package insight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Of an object's blockers, only this many are explained. The others are only named.
const maxExplainedBlockers = 10

// These reasons come from no controller's rule.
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
	// Trouble is true if the object waits for a person, or is about to be deleted.
	Trouble  bool           `json:"trouble"`
	Facts    []Fact         `json:"facts,omitempty"`
	Blockers []*Explanation `json:"blockers,omitempty"`
	Next     []Step         `json:"next,omitempty"`
	Remedies []Remedy       `json:"remedies,omitempty"`
	// Hidden is what the caller was not allowed to see. Only the root of a tree has it.
	Hidden []string `json:"hidden,omitempty"`

	meta object.Meta
	// settled is the state of a Shoot that is up to date, as `status` names it.
	settled string
}

// stateOfReason has the verdicts that only restate a state of the Shoot's operation.
var stateOfReason = map[object.Reason]shoot.State{
	shoot.Starting:    shoot.Processing,
	shoot.UnderWay:    shoot.Processing,
	shoot.Parked:      shoot.Failed,
	shoot.Interrupted: shoot.Aborted,
}

// Title is the reason as people read it. A Shoot's state has the name that it has in `status`, whereas JSON keeps the
// reasons that programs know.
func (e *Explanation) Title() string {
	state, restates := stateOfReason[e.Reason]
	switch {
	case e.Kind != object.Shoot:
	case restates:
		return string(state)
	case e.Reason == shoot.UpToDate:
		return e.settled
	}
	return string(e.Reason)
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

// Remedy is something that the user can do about it.
type Remedy struct {
	Why string `json:"why"`
	// Commands are each split into their arguments.
	Commands [][]string `json:"commands"`
}

// Kinds returns the kinds that can be explained.
func Kinds() []object.Kind {
	return []object.Kind{
		object.Project, object.Shoot, object.SecretBinding, object.CredentialsBinding, object.Secret, object.Quota,
		object.ResourceQuota, object.Seed, object.Rollout,
		object.CloudProfile, object.NamespacedCloudProfile, object.ExposureClass, object.ConfigMap, object.WorkloadIdentity,
		object.ControllerInstallation, object.ControllerRegistration, object.ControllerDeployment,
	}
}

// Explain says why an object is as it is. It fails for one that is absent or hidden.
// Each command that it suggests begins with the words in kubectl.
func (g Garden) Explain(ctx context.Context, ref object.Ref, kubectl ...string) (*Explanation, error) {
	if len(kubectl) == 0 {
		kubectl = []string{"kubectl"}
	}
	x := &explainer{Garden: g, program: kubectl, inEvents: map[string][]object.Trouble{}}
	e, err := x.explain(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case e.Reason == hidden && !e.meta.Exists():
		return nil, fmt.Errorf("you may not read %s; ask for the right to get it", ref)
	case !e.meta.Exists():
		command := x.list(strings.ToLower(plural(ref.Kind)))
		if ref.Key.Namespace != "" {
			command = append(command, "-n", ref.Key.Namespace)
		}
		return nil, fmt.Errorf("there is no %s; `%s` lists those that exist", ref, strings.Join(command, " "))
	}
	e.Hidden = slices.Concat(g.hiddenKinds(), slices.Compact(x.unreached))
	return e, nil
}

type explainer struct {
	Garden
	// program is kubectl, with the flags that lead to this garden.
	program []string
	// path has the objects that are being explained, which blockers may lead back to.
	path []object.Ref
	// unreached says which Seeds' clusters could not be reached, and why.
	unreached []string
	// inEvents caches, for each namespace, the reports of trouble that Events carry.
	inEvents map[string][]object.Trouble
}

func (x *explainer) explain(ctx context.Context, ref object.Ref) (*Explanation, error) {
	e := &Explanation{Object: objectOf(ref.Kind, ref.Key)}
	explain, known := map[object.Kind]func(context.Context, *Explanation) error{
		object.Project:                x.project,
		object.ResourceQuota:          x.resourceQuota,
		object.Shoot:                  x.shoot,
		object.Seed:                   x.seed,
		object.Rollout:                x.rollout,
		object.SecretBinding:          x.binding,
		object.CredentialsBinding:     x.binding,
		object.Quota:                  x.quota,
		object.Secret:                 x.credentials,
		object.InternalSecret:         x.credentials,
		object.WorkloadIdentity:       x.credentials,
		object.ConfigMap:              x.referenced,
		object.CloudProfile:           x.referenced,
		object.NamespacedCloudProfile: x.referenced,
		object.ExposureClass:          x.referenced,
		object.ControllerInstallation: x.installation,
		object.ControllerRegistration: x.registrationOrDeployment,
		object.ControllerDeployment:   x.registrationOrDeployment,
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
		e.because(hidden, "You may not read it.", false)
	default:
		e.because(object.Gone, "It does not exist.", true)
	}
	return e, x.troubles(ctx, e)
}

// block adds the objects that stand in the way of e's, each with its own explanation.
func (x *explainer) block(ctx context.Context, e *Explanation, blockers ...object.Ref) error {
	for _, ref := range blockers {
		if len(e.Blockers) >= maxExplainedBlockers {
			e.Blockers = append(e.Blockers, &Explanation{Object: objectOf(ref.Kind, ref.Key)})
			continue
		}
		blocker, err := x.explain(ctx, ref)
		if err != nil {
			return err
		}
		e.Blockers = append(e.Blockers, blocker)
	}
	return nil
}

// awaitDeletion is block for objects that must be deleted first. It suggests the commands that delete them.
func (x *explainer) awaitDeletion(ctx context.Context, e *Explanation, blockers ...object.Ref) error {
	first := len(e.Blockers)
	err := x.block(ctx, e, blockers...)
	for _, b := range e.Blockers[first:] {
		if !b.meta.Exists() || b.meta.Terminating {
			continue
		}
		deletion := x.kubectl("delete", b.Object)
		switch b.Kind {
		case object.Shoot:
			b.Blockers, b.Remedies = nil, nil // The Shoot's own problems do not matter here.
			confirmation := x.kubectl("annotate", b.Object, "confirmation.gardener.cloud/deletion=true", "--overwrite")
			b.remedy("Delete "+b.String()+", which destroys its data", confirmation, deletion)
		case object.ControllerInstallation: // Its controller would create it again.
		default:
			b.remedy("Delete "+b.String(), deletion)
		}
	}
	return err
}

// refusals reports whether a read of one of the kinds has been refused. Without kinds, it is about any read.
type refusals func(...object.Kind) bool

// watchRefusals returns the refusals from now on.
func (x *explainer) watchRefusals() refusals {
	before := len(x.Hidden())
	return func(kinds ...object.Kind) bool {
		matches := func(r object.Ref) bool { return len(kinds) == 0 || slices.Contains(kinds, r.Kind) }
		return slices.ContainsFunc(x.Hidden()[before:], matches)
	}
}

// site returns a Seed's ports. If its cluster cannot be reached, the explanation will say so.
func (x *explainer) site(ctx context.Context, of seed.Seed) (site ports.Site, reached bool) {
	if of.Status.Cluster.Identity == "" { // The Seed has never been served, so its cluster holds nothing of ours.
		return site, false
	}
	site, err := x.Site(ctx, of)
	if err != nil {
		x.unreached = append(x.unreached, fmt.Sprintf("The cluster of Seed %s: %v", of.Name(), err))
	}
	return site, err == nil
}

// kubectl returns a command about one object.
func (x *explainer) kubectl(verb string, o Object, args ...string) []string {
	command := slices.Concat(x.program, []string{verb, strings.ToLower(string(o.Kind)) + "/" + o.Name})
	if o.Namespace != "" {
		command = append(command, "-n", o.Namespace)
	}
	return append(command, args...)
}

// espalier returns one of our own commands, with the flags by which kubectl reaches the garden.
func (x *explainer) espalier(args ...string) []string {
	return slices.Concat([]string{"espalier"}, args, x.program[1:])
}

func (x *explainer) list(args ...string) []string {
	return slices.Concat(x.program, []string{"get"}, args)
}

// setVerdict replaces the verdict, and says whether that is trouble.
func (e *Explanation) setVerdict(v object.Verdict, trouble bool) {
	e.Reason, e.Message, e.Trouble = v.Reason, v.Message, trouble
}

// because is setVerdict for a verdict that is not taken whole from a rule.
func (e *Explanation) because(reason object.Reason, message string, trouble bool) {
	e.setVerdict(object.Verdict{Reason: reason, Message: message}, trouble)
}

// fact adds one, unless its value is empty.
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

// expect adds something that will happen at a known time.
func (e *Explanation) expect(at time.Time, what string) {
	e.Next = append(e.Next, Step{timeOrNil(at), what})
}

// then adds something that will happen, but at no known time.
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
