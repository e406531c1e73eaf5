package simulator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/kubelet"
	"github.com/espalier-project/espalier/domain/object"
)

// Annotation holds a Script: on a Shoot, on one extension object, or on a Node or a Pod in a Shoot's cluster.
const Annotation = "espalier.dev/simulate"

// Kind says what an item of a Script is about: Node, Pod, or the kind of an extension object.
type Kind string

// The kinds that are in a Shoot's cluster. Their types are a Node's pool and a Pod's namespace.
const (
	Node Kind = "Node"
	Pod  Kind = "Pod"
)

// Script says how objects are to be answered, by "Kind", "Kind/type" or "" for any extension object.
type Script map[string]Behaviour

// Behaviour is one answer. The zero value is success at once.
type Behaviour struct {
	Delay     time.Duration
	Fails     bool
	Code      gardenv1beta1.ErrorCode
	Silent    bool
	Unhealthy bool
	Crashes   bool
}

var errorCode = regexp.MustCompile(`^(ERR_[A-Z_]+)?$`)

// Parse reads items such as "Worker=delay:30s" or "silence", separated by commas. Those for one subject add up.
func Parse(annotation string) (Script, error) { return parse(annotation, "") }

// parse gives the subject to each item that names none.
func parse(annotation string, unnamed Kind) (Script, error) {
	kinds := append(convert.Strings[Kind](extension.ShootKinds()), Node, Pod)
	script := Script{}
	for _, item := range shootspec.List(annotation) {
		subject, action, named := strings.Cut(item, "=")
		if !named {
			subject, action = string(unnamed), item
		}
		kind, _, _ := strings.Cut(subject, "/")
		if named && !slices.Contains(kinds, Kind(kind)) {
			return nil, fmt.Errorf("%q: the kind must be one of %v", item, kinds)
		}
		b := script[subject]
		if !b.add(Kind(kind), action) {
			return nil, fmt.Errorf("%q: the action must be %s (a DURATION is like 30s)", item, Kind(kind).actions())
		}
		script[subject] = b
	}
	return script, nil
}

func (k Kind) actions() string {
	switch k {
	case Node:
		return "delay:DURATION, silence or unhealthy"
	case Pod:
		return "delay:DURATION, crash, error or unhealthy"
	}
	return "delay:DURATION, error, error:ERR_CODE, silence or unhealthy"
}

func (b *Behaviour) add(kind Kind, action string) bool {
	verb, argument, _ := strings.Cut(action, ":")
	switch {
	case verb == "delay":
		var err error
		b.Delay, err = time.ParseDuration(argument)
		return err == nil && b.Delay >= 0
	case action == "error" && kind == Pod:
		b.Fails = true
	case verb == "error" && kind != Node && kind != Pod && errorCode.MatchString(argument):
		b.Fails, b.Code = true, gardenv1beta1.ErrorCode(argument)
	case action == "crash" && kind == Pod:
		b.Crashes = true
	case action == "silence" && kind != Pod:
		b.Silent = true
	case action == "unhealthy":
		b.Unhealthy = true
	default:
		return false
	}
	return true
}

// For returns the most specific behaviour for an extension object.
func (s Script) For(r extension.Resource) Behaviour { return s.first(r.String(), string(r.Kind), "") }

// ForKubelet returns what a Node or a Pod is to do. Its own annotation, if it has one, takes the place of the script.
func (s Script) ForKubelet(kind Kind, ofType, own string) kubelet.Script {
	if own != "" {
		var err error
		s, err = parse(own, kind)
		if err != nil {
			return kubelet.Script{Invalid: object.Excerpt(fmt.Sprintf("Annotation %s: %v", Annotation, err))}
		}
	}
	b := s.first(string(kind)+"/"+ofType, string(kind))
	return kubelet.Script{Delay: b.Delay, Unhealthy: b.Unhealthy, Silent: b.Silent, Crashes: b.Crashes, Fails: b.Fails}
}

func (s Script) first(subjects ...string) Behaviour {
	for _, subject := range subjects {
		if b, given := s[subject]; given {
			return b
		}
	}
	return Behaviour{}
}
