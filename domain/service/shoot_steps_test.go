package service

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// shootWithEverything wants an extension object of every kind, and an Extension at every moment.
func shootWithEverything() shoot.Facts {
	var f shoot.Facts
	f.Shoot.Pools = []shoot.Pool{{Name: "pool", Runtimes: []string{"gvisor"}}}
	f.Shoot.Availability = shoot.Availability{Tolerance: shoot.NodeFailure, Confirmed: true}
	f.Shoot.Provider, f.Seed.Provided = "local", []string{"local"}
	f.Seed.DNS.Internal = seed.Domain{Name: "example.net", Provider: "route53"}
	moments := []extension.Moment{extension.BeforeAPIServer, extension.AfterAPIServer, extension.AfterWorker}
	for _, moment := range moments {
		resource := extension.Resource{Kind: extension.Extension, Type: string(moment)}
		f.Registrations = append(f.Registrations, extension.Registration{
			Meta:      object.Meta{Key: object.Key{Name: string(moment)}},
			Resources: []extension.Resource{resource},
			Traits:    map[extension.Resource]extension.Traits{resource: {ForShoots: true, Reconcile: moment}},
		})
	}
	return f
}

// everyFlow returns the flow of each operation for each kind of Shoot, by a name for messages.
func everyFlow() map[string][]shoot.Step {
	kinds := map[string]shoot.Facts{
		"a workerless Shoot":                       {},
		"a Shoot with workers, DNS and extensions": shootWithEverything(),
	}
	succeeded := shoot.Operation{Type: shoot.Create, State: shoot.Succeeded}
	operations := map[string]func(*shoot.Shoot){
		"creation":        func(*shoot.Shoot) {},
		"reconciliation":  func(s *shoot.Shoot) { s.Status.Operation = succeeded },
		"hibernation":     func(s *shoot.Shoot) { s.Status.Operation, s.Hibernation.Enabled = succeeded, true },
		"wake-up":         func(s *shoot.Shoot) { s.Status.Operation, s.Status.Hibernated = succeeded, true },
		"deletion":        func(s *shoot.Shoot) { s.Terminating = true },
		"forced deletion": func(s *shoot.Shoot) { s.Terminating, s.Forced = true, true },
		"restore":         func(s *shoot.Shoot) { s.Status.Operation, s.Restore.ID = succeeded, "first" },
		"rotation": func(s *shoot.Shoot) {
			open := rotation.Progress{Phase: rotation.Completing, Preparing: time.Unix(1, 0)}
			s.Status.Operation = succeeded
			s.Status.Rotation = rotation.Status{CAs: open, ServiceAccountKey: open, EncryptionKey: open}
			s.Status.Rotation.EncryptionKey.Phase = rotation.Preparing
		},
		"move": func(s *shoot.Shoot) { s.Status.Operation.Type, s.Destination = shoot.Migrate, "next" },
	}
	flows := map[string][]shoot.Step{}
	for kind, facts := range kinds {
		for operation, begin := range operations {
			f := facts
			begin(&f.Shoot)
			flows["the "+operation+" of "+kind] = shoot.Flow(f)
			f.BackedUp = true
			flows["the "+operation+" of "+kind+", with backups"] = shoot.Flow(f)
		}
	}
	return flows
}

// rowsByID returns each step's rows from all flows.
func rowsByID() map[shoot.StepName][]shoot.Step {
	rows := map[shoot.StepName][]shoot.Step{}
	for _, flow := range everyFlow() {
		for _, step := range flow {
			rows[step.Name] = append(rows[step.Name], step)
		}
	}
	return rows
}

func TestEveryStepHasAHandler(t *testing.T) {
	for id := range rowsByID() {
		if stepHandlers[id] == nil {
			t.Errorf("Step %q has no handler. Add one to stepHandlers in domain/service/shoot_steps.go.", id)
		}
	}
}

func TestEveryHandlerHasAStep(t *testing.T) {
	rows := rowsByID()
	for id := range stepHandlers {
		if len(rows[id]) == 0 {
			t.Errorf("Step %q has a handler, but is in no flow. Add its row in domain/shoot/flow.go. "+
				"If only some Shoots have that row, add such a Shoot to everyFlow.", id)
		}
	}
}

func TestExactlyTheStepsWithExtensionObjectsSyncThem(t *testing.T) {
	syncing := reflect.ValueOf(steps.syncExtensionObjects).Pointer()
	for id, rows := range rowsByID() {
		hasObjects := false
		for _, row := range rows {
			hasObjects = hasObjects || len(row.Orders) > 0 || row.Removes != nil || row.Migrates
		}
		syncs := reflect.ValueOf(stepHandlers[id]).Pointer() == syncing
		if hasObjects && !syncs {
			t.Errorf("Step %q has Orders or Removes, so its handler must be steps.syncExtensionObjects.", id)
		}
		if syncs && !hasObjects {
			t.Errorf("Step %q would do nothing. Give its row in domain/shoot/flow.go Orders or Removes. "+
				"If it has Orders, make shootWithEverything want one of them.", id)
		}
	}
}

func TestEveryStepHasOneTitle(t *testing.T) {
	for id, rows := range rowsByID() {
		titles := map[string]bool{}
		for _, row := range rows {
			titles[row.Title] = true
		}
		if titles[""] || len(titles) > 1 {
			t.Errorf("Step %q needs the same Title in each of its rows in domain/shoot/flow.go, but has %v.", id, titles)
		}
	}
}

// A step whose need is missing from its flow would never run, and the operation would succeed without it.
func TestEveryStepStandsOnceInItsFlowAndAfterItsNeeds(t *testing.T) {
	for name, flow := range everyFlow() {
		earlier := map[shoot.StepName]bool{}
		for _, step := range flow {
			if earlier[step.Name] {
				t.Errorf("In %s, two rows have the ID %q. Give each its own in domain/shoot/step_ids.go.", name, step.Name)
			}
			for _, need := range step.Needs {
				if !earlier[need] {
					t.Errorf("In %s, step %q needs %q, which is not among the rows before it.", name, step.Name, need)
				}
			}
			earlier[step.Name] = true
		}
	}
}

func TestAStepWithoutAHandlerFails(t *testing.T) {
	outcome := steps{}.runStep(t.Context(), shoot.Step{Name: "unwired"})

	assert.EqualError(t, outcome.Err, `step "unwired" has no handler, which is a bug in Espalier`)
}
