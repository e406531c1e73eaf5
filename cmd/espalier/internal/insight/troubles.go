package insight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
)

// withTroubles marks the rows of the objects for which something keeps failing, and adds a row if one has none.
func (g Garden) withTroubles(ctx context.Context, rows []Row, namespace string) ([]Row, error) {
	reports, err := g.troublesOf(ctx, rows, namespace)
	if err != nil {
		return nil, err
	}
	position := map[object.Ref]int{}
	for i, row := range rows {
		position[row.ref()] = i
	}
	for _, report := range reports {
		i, listed := position[report.About]
		if !listed {
			if namespace != "" && report.About.Key.Namespace != namespace {
				continue
			}
			i = len(rows)
			position[report.About] = i
			rows = append(rows, Row{Object: objectOf(report.About.Kind, report.About.Key)})
		}
		row := rows[i]
		if row.Level != Trouble || !repeats(report, row.Detail) {
			rows[i] = Row{Object: row.Object, Level: Trouble, State: "Failing", Detail: report.Message}
		}
	}
	return rows, nil
}

// troublesOf returns the reports on the rows' objects and on whatever else is in the namespace.
func (g Garden) troublesOf(ctx context.Context, rows []Row, namespace string) ([]object.Trouble, error) {
	reports, err := g.troublesInStatus(ctx, rows, namespace)
	if err != nil {
		return nil, err
	}
	inEvents, err := g.Troubles.InEvents(ctx, namespace)
	if err != nil {
		return nil, err
	}
	for _, report := range inEvents {
		subject, err := g.Troubles.Subject(ctx, report.About)
		if err != nil {
			return nil, err
		}
		if subject.UID == report.UID { // An Event outlives its object.
			reports = append(reports, report)
		}
	}
	return reports, nil
}

func (g Garden) troublesInStatus(ctx context.Context, rows []Row, namespace string) ([]object.Trouble, error) {
	var reports []object.Trouble
	listed := map[object.Kind]bool{}
	for _, row := range rows {
		switch {
		case row.Kind == object.Project && namespace != "": // A member may read the Project, but not list Projects.
			subject, err := g.Troubles.Subject(ctx, row.ref())
			if err != nil {
				return nil, err
			}
			reports = append(reports, subject.InStatus...)
		case !listed[row.Kind]:
			listed[row.Kind] = true
			scope := ""
			if IsNamespaced(row.Kind) {
				scope = namespace
			}
			found, err := g.Troubles.InStatus(ctx, row.Kind, scope)
			if err != nil {
				return nil, err
			}
			reports = append(reports, found...)
		}
	}
	return reports, nil
}

// troubles puts what keeps failing ahead of the rule's verdict, which the controller cannot carry out.
func (x *explainer) troubles(ctx context.Context, e *Explanation) error {
	if !e.meta.Exists() {
		return nil
	}
	reports, err := x.troublesOn(ctx, e)
	if err != nil {
		return err
	}
	reports = slices.DeleteFunc(reports, func(report object.Trouble) bool {
		return e.Trouble && e.Reason != unhealthy && repeats(report, e.Message)
	})
	if len(reports) == 0 {
		return nil
	}
	if e.Reason != unhealthy {
		e.fact("Otherwise", fmt.Sprintf("%s: %s", e.Title(), e.Message))
	}
	e.because(object.KeepsFailing, reports[0].Message, true)
	e.fact("Failing since", date(reports[0].Since))
	for _, other := range reports[1:] {
		e.fact("Also", other.Message)
	}
	e.then("What fails is tried again. The report goes once it succeeds.")
	return nil
}

// troublesOn returns one report for each source. A report in an Event wins over one in the
// status, because it is written only after a write to the status has been refused.
func (x *explainer) troublesOn(ctx context.Context, e *Explanation) ([]object.Trouble, error) {
	subject, err := x.Troubles.Subject(ctx, e.ref())
	if err != nil {
		return nil, err
	}
	inEvents, known := x.inEvents[e.Namespace]
	if !known {
		inEvents, err = x.Troubles.InEvents(ctx, e.Namespace)
		if err != nil {
			return nil, err
		}
		x.inEvents[e.Namespace] = inEvents
	}
	reports := slices.DeleteFunc(slices.Concat(inEvents, subject.InStatus), func(t object.Trouble) bool {
		return t.About != e.ref() || t.UID != subject.UID
	})
	slices.SortStableFunc(reports, func(a, b object.Trouble) int { return strings.Compare(a.Source, b.Source) })
	return slices.CompactFunc(reports, func(a, b object.Trouble) bool { return a.Source == b.Source }), nil
}

// repeats is true if the text has the report's cause already, as the conditions of an installation with a bad chart do.
func repeats(report object.Trouble, text string) bool {
	_, cause, found := strings.Cut(report.Message, " keeps failing: ") // The words before name the controller.
	return found && strings.Contains(text, cause) && text != report.Message
}
