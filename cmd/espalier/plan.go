package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
)

const planCommand = "plan"

type planFlags struct {
	reportFlags
	controllers   []string
	enforceQuotas bool
	at            time.Time
}

func newPlanCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   planCommand + " [KIND/NAME]",
		Short: "Show what the garden's controllers would create, change or delete",
		Long: "Show what the next pass of each of the garden's controllers would create, change or delete. " +
			"It writes nothing.\n" + targetHelp + "\n" +
			"The exit code is 0 without changes, 1 with some, and 2 after an error.",
		Example:           "  espalier plan --config controller-manager.yaml --at 90d",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: f.completeObject,
		RunE:              f.run,
	}
	f.addTo(cmd, "plan only for this `NAMESPACE` and its Project (default: all)")
	f.addConfigTo(cmd)
	cmd.Flags().StringSliceVar(&f.controllers, "controllers", []string{"*"}, "controllers to plan for, as for run")
	cmd.Flags().BoolVar(&f.enforceQuotas, enforceQuotasFlag, false, "also plan for shoot-quota, as for run")
	const atUsage = "also show the Projects that would be stale or deleted, and the Shoots that would be updated by " +
		"force or expire, by this `TIME`: 2030-01-31, 2030-01-31T12:00:00Z, or from now, 90d or 12h"
	cmd.Flags().Func("at", atUsage, func(text string) (err error) {
		f.at, err = parseTime(text, time.Now())
		return err
	})
	return cmd
}

// parseTime reads a time, a date or a span from now. A date stands for the end of that day in UTC.
func parseTime(text string, now time.Time) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	if day, dayErr := time.Parse(time.DateOnly, text); dayErr == nil {
		at, err = day.AddDate(0, 0, 1).Add(-time.Second), nil
	} else if span, spanErr := model.ParseDuration(text); spanErr == nil {
		at, err = now.Add(time.Duration(span)), nil
	}
	if err != nil {
		return at, errors.New("it is no date, RFC 3339 time or span such as 90d")
	}
	if at.Before(now) {
		return at, errors.New("it has passed")
	}
	return at, nil
}

func (f *planFlags) run(cmd *cobra.Command, args []string) error {
	target, err := f.connectAndLocate(cmd.Context(), args, parseTarget)
	if err != nil {
		return err
	}
	warnOfIgnored(cmd, f.loaded)
	// A GardenletConfiguration alone says nothing about the garden's controllers, which are the ones that are planned.
	loaded := app.Loaded{
		ControllerManager: f.loaded.ControllerManager,
		Gardenlet:         f.loaded.ControllerManager && f.loaded.Gardenlet,
	}
	f.config.Controllers = new(runFlags).usualControllers(loaded)
	// Maintenance comes to a Shoot whichever process serves its Seed.
	f.config.Controllers = append(f.config.Controllers, app.MaintenanceController)
	if err := selectControllers(&f.config, f.controllers, f.enforceQuotas); err != nil {
		return fmt.Errorf("--controllers: %w", err)
	}
	g, err := f.read(k8s.SnapshotOptions{Whole: true})
	if err != nil {
		return err
	}
	options := insight.PlanOptions{
		Namespace:   f.namespace,
		Controllers: toPlan(f.config.Controllers),
		At:          f.at,
		Maintains:   f.config.Runs(app.MaintenanceController),
	}
	if len(args) > 0 {
		options.Namespace = target.Key.Namespace
	}
	plan, err := g.Plan(cmd.Context(), options)
	if err == nil && len(args) > 0 {
		plan = plan.About(target)
		_, err = g.Explain(cmd.Context(), target) // A misspelt name must not pass for an object without changes.
	}
	if err != nil {
		return err
	}
	if f.output != "" {
		err = screen.Data(cmd.OutOrStdout(), f.output, plan)
	} else {
		err = screen.New(cmd.OutOrStdout()).Plan(plan)
	}
	if err == nil && plan.HasChanges() {
		return errFindings
	}
	return err
}

func toPlan(names []app.Controller) []insight.Controller {
	var controllers []insight.Controller
	for _, name := range names {
		controllers = append(controllers, insight.Controller{Name: string(name), Kinds: name.PlannedKinds()})
	}
	return controllers
}
