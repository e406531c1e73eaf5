package simulator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/extension"
)

// Annotation holds a Script, on a Shoot or on one extension object.
const Annotation = "espalier.dev/simulate"

// Script says how objects are to be answered, by "Kind", "Kind/type" or "" for any.
type Script map[string]Behaviour

// Behaviour is one answer. The zero value is success at once.
type Behaviour struct {
	Delay     time.Duration
	Fails     bool
	Code      gardenv1beta1.ErrorCode
	Silent    bool
	Unhealthy bool
}

var errorCode = regexp.MustCompile(`^(ERR_[A-Z_]+)?$`)

// Parse reads items such as "Worker=delay:30s" or "silence", separated by commas. Those for one subject add up.
func Parse(annotation string) (Script, error) {
	script := Script{}
	for _, item := range shootspec.List(annotation) {
		subject, action, named := strings.Cut(item, "=")
		if !named {
			subject, action = "", item
		}
		kind, _, _ := strings.Cut(subject, "/")
		if named && !slices.Contains(extension.ShootKinds(), extension.Kind(kind)) {
			return nil, fmt.Errorf("%q: the kind must be one of %v", item, extension.ShootKinds())
		}
		b := script[subject]
		if !b.add(action) {
			return nil, fmt.Errorf("%q: the action must be delay:DURATION, error, error:ERR_CODE, silence or unhealthy", item)
		}
		script[subject] = b
	}
	return script, nil
}

func (b *Behaviour) add(action string) bool {
	verb, argument, _ := strings.Cut(action, ":")
	switch {
	case verb == "delay":
		var err error
		b.Delay, err = time.ParseDuration(argument)
		return err == nil && b.Delay >= 0
	case verb == "error" && errorCode.MatchString(argument):
		b.Fails, b.Code = true, gardenv1beta1.ErrorCode(argument)
	case action == "silence":
		b.Silent = true
	case action == "unhealthy":
		b.Unhealthy = true
	default:
		return false
	}
	return true
}

// For returns the most specific behaviour.
func (s Script) For(r extension.Resource) Behaviour {
	for _, subject := range []string{r.String(), string(r.Kind)} {
		if b, given := s[subject]; given {
			return b
		}
	}
	return s[""]
}
