package shoot

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrorCode classifies a failure for users and for the retry rule.
type ErrorCode string

// The codes that Espalier's own rules give or read.
const (
	ConfigurationProblem ErrorCode = "ERR_CONFIGURATION_PROBLEM"
	ProblematicWebhook   ErrorCode = "ERR_PROBLEMATIC_WEBHOOK"
	CleanupFailed        ErrorCode = "ERR_CLEANUP_CLUSTER_RESOURCES"
	RateLimitsExceeded   ErrorCode = "ERR_INFRA_RATE_LIMITS_EXCEEDED"
)

// AllowsForce reports whether a deletion that has failed with the code may be forced.
func (c ErrorCode) AllowsForce() bool {
	return slices.Contains([]ErrorCode{
		ConfigurationProblem, "ERR_INFRA_UNAUTHENTICATED", "ERR_INFRA_UNAUTHORIZED", "ERR_INFRA_DEPENDENCIES",
		CleanupFailed,
	}, c)
}

func (c ErrorCode) needsPerson() bool {
	return slices.Contains([]ErrorCode{
		ConfigurationProblem, "ERR_INFRA_UNAUTHENTICATED", "ERR_INFRA_UNAUTHORIZED", "ERR_INFRA_DEPENDENCIES",
		"ERR_INFRA_QUOTA_EXCEEDED", RateLimitsExceeded, ProblematicWebhook,
	}, c)
}

// CodedError is a failure with codes. A port returns one to have them reported.
type CodedError struct {
	Codes   []ErrorCode
	Message string
}

func (e *CodedError) Error() string { return e.Message }

// and joins two errors, of which the first may be nil.
func (e *CodedError) and(other *CodedError) *CodedError {
	if e == nil {
		return other
	}
	codes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Codes, other.Codes))))
	return &CodedError{Codes: codes, Message: e.Message + "; " + other.Message}
}

// Misconfigured returns an error with the code ConfigurationProblem.
func Misconfigured(format string, args ...any) error {
	return &CodedError{Codes: []ErrorCode{ConfigurationProblem}, Message: fmt.Sprintf(format, args...)}
}

// StepError is one entry of status.lastErrors.
type StepError struct {
	// Step is the step's ID, which the status stores as taskID.
	Step        StepName
	Description string
	Codes       []ErrorCode
	Updated     time.Time
}

func stepError(step Step, err error, now time.Time) StepError {
	e := StepError{Step: step.Name, Description: fmt.Sprintf("%s: %v", step.Title, err), Updated: now}
	if coded, ok := errors.AsType[*CodedError](err); ok {
		e.Codes = coded.Codes
	}
	return e
}

func (e StepError) needsPerson() bool { return slices.ContainsFunc(e.Codes, ErrorCode.needsPerson) }

func (e StepError) rateLimited() bool { return slices.Contains(e.Codes, RateLimitsExceeded) }

// AsCleanupFailure adds the code CleanupFailed to an error, unless that is nil.
func AsCleanupFailure(err error) error {
	if err == nil {
		return nil
	}
	coded := &CodedError{Codes: []ErrorCode{CleanupFailed}, Message: "the cluster cannot be cleaned"}
	return fmt.Errorf("%w: %w", coded, err)
}
