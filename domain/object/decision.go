package object

import "time"

// Reason says in one CamelCase word why a verdict, condition or event is so.
type Reason string

// Reasons that any subject can give.
const (
	// Gone: the object does not exist, or is past our finalizer.
	Gone Reason = "Gone"
	// NotOurs: another process is responsible for the object.
	NotOurs Reason = "NotOurs"
)

// AtOnce is the Decision.Again that asks for the next pass without delay.
const AtOnce = time.Nanosecond

// Verdict is where an object stands, in words for its owner.
type Verdict struct {
	Reason  Reason
	Message string
	// Blockers are the objects that must change or go first.
	Blockers []Ref
}

// Decision is the outcome of one rule for one object. It is data, so a caller
// can carry it out, print it or compare it.
type Decision[Change any] struct {
	Verdict Verdict
	// Changes are to be applied in order. A settled object has none.
	Changes []Change
	// Events are to be recorded once the changes are made.
	Events []Event
	// Confirm is true if the changes cannot be undone, so that the decision
	// must not rest on cached facts.
	Confirm bool
	// Again is when the answer can next change without any object changing.
	// Zero means never.
	Again time.Duration
}

// Because returns a decision that changes nothing.
func Because[Change any](reason Reason, message string) Decision[Change] {
	return Decision[Change]{Verdict: Verdict{Reason: reason, Message: message}}
}

// Event is a note on an object's history.
type Event struct {
	About Ref
	UID   UID
	// Revision keeps two events with one reason from being counted as one.
	Revision Revision
	Warning  bool
	Reason   Reason
	Message  string
}

// Normal returns an event about routine progress.
func Normal(kind Kind, about Meta, reason Reason, message string) Event {
	return Event{
		About:    Ref{Kind: kind, Key: about.Key},
		UID:      about.UID,
		Revision: about.Revision,
		Reason:   reason,
		Message:  message,
	}
}

// Warning returns an event that may need a person.
func Warning(kind Kind, about Meta, reason Reason, message string) Event {
	event := Normal(kind, about, reason, message)
	event.Warning = true
	return event
}
