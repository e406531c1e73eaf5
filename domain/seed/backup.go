package seed

// ConfirmBackup is the annotation behind Backup.Confirmed.
const ConfirmBackup = "confirmation.espalier.dev/backup"

// Backup is a Seed's request for backups.
//
// The first release stored spec.backup and ignored it. Acting on an old one would send every cluster's keys to a place
// that nobody has chosen for that. So a request counts only once it is confirmed.
type Backup struct {
	// URL is empty if the Seed asks for none.
	URL       string
	Confirmed bool
}

// IsOn reports whether the request counts.
func (b Backup) IsOn() bool { return b.URL != "" && b.Confirmed }

// IsConfirmedAfter reports whether the request counts once it is written over the stored one. A new URL confirms
// itself, and a confirmation stays.
func (b Backup) IsConfirmedAfter(stored Backup) bool {
	return b.URL != "" && (b.Confirmed || stored.Confirmed || b.URL != stored.URL)
}

// Unconfirmed says why the request has no effect and how to give it one. It is empty if nothing is to be confirmed.
func (b Backup) Unconfirmed() string {
	if b.URL == "" || b.Confirmed {
		return ""
	}
	return "spec.backup was stored when it had no effect, and stays off until you annotate the Seed with " +
		ConfirmBackup + "=true"
}
