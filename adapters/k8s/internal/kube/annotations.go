package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// DigestAnnotation sums up what an object was last made from.
	DigestAnnotation = "espalier.dev/digest"
	renewAnnotation  = "espalier.dev/renew-after"
)

// RenewalTime returns from when the credential in a Secret is to be replaced.
func RenewalTime(secret *corev1.Secret) time.Time {
	at, _ := time.Parse(time.RFC3339, secret.Annotations[renewAnnotation]) // Without a time, it is overdue.
	return at
}

// SetRenewalTime sets what RenewalTime returns.
func SetRenewalTime(secret *corev1.Secret, at time.Time) {
	AddAnnotations(secret, map[string]string{renewAnnotation: at.UTC().Format(time.RFC3339)})
}
