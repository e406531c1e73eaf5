package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const monitoring = "../../deploy/monitoring/"

func TestTheAlertsFireWhenTheyShould(t *testing.T) {
	suite.Need(t, suite.Monitoring, "promtool")
	promtool := harness.Must(exec.LookPath("promtool"))(t)
	assert.Contains(t, harness.Start(t, nil, promtool, "test", "rules", monitoring+"alerts_test.yaml").Succeeds(t),
		"SUCCESS")
}

// scraper is a Prometheus. Its URL is empty unless the suite "monitoring" is asked for.
type scraper struct{ url, target string }

func startPrometheus(t *testing.T, g *harness.Garden) scraper {
	if !suite.Asked(t, suite.Monitoring) {
		return scraper{}
	}
	path := harness.Must(exec.LookPath("prometheus"))(t)
	config := fmt.Sprintf("scrape_configs: [{job_name: espalier, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]",
		strings.TrimPrefix(g.MetricsURL, "http://"))
	p := harness.Start(t, nil, path, "--config.file", harness.WriteFile(t, config), "--storage.tsdb.path", t.TempDir(),
		"--web.listen-address", "127.0.0.1:0")
	t.Cleanup(p.Kill)
	return scraper{"http://" + p.Prints(t, `"Listening on".* address=(\S+)`)[1], g.MetricsURL}
}

// values leaves out NaN, which is what a quantile of nothing gives.
func (s scraper) values(t require.TestingT, query string) (values []string) {
	var answer struct {
		Data struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	body := harness.HTTPGet(t, s.url+"/api/v1/query?query="+url.QueryEscape(query))
	require.NoError(t, json.Unmarshal([]byte(body), &answer))
	for _, r := range answer.Data.Result {
		if value := strings.Trim(string(r.Value[1]), `"`); value != "NaN" {
			values = append(values, value)
		}
	}
	return values
}

// answersTheDashboard expects the objects that TestEveryStuckStateIsExplained leaves in its garden.
func (s scraper) answersTheDashboard(t *testing.T) {
	suite.Need(t, suite.Monitoring)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(harness.Must(os.ReadFile(monitoring+"dashboard.json"))(t), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	answers := func(c *assert.CollectT, query string) {
		// This garden takes no backups. The tests of backups read these two series.
		ofBackups := strings.Contains(query, gardenBackupAge) || strings.Contains(query, shootBackupAge)
		assert.Equal(c, ofBackups, len(s.values(c, query)) == 0, query)
	}
	harness.Eventually(t, func(c *assert.CollectT) {
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				answers(c, target.Expr)
			}
		}
		alerts := harness.ReadFile(c, monitoring+"alerts.yaml")
		for _, series := range regexp.MustCompile(`espalier_\w+`).FindAllString(alerts, -1) {
			answers(c, series)
		}
		for query, want := range map[string]string{
			`espalier_shoots{seed="local",operation="Delete",state="Failed",health="unhealthy"}`: "1",
			`espalier_blocked_deletions{kind="Secret"}`:                                          "1",
			`espalier_projects{phase="Failed",use="announced"}`:                                  "1",
			`espalier_seeds{ready="Unknown"}`:                                                    "1",
			`espalier_shoot_operation_duration_seconds_count{operation="Create",state="Failed"}`: "2",
			`count(gardenlet_worker_amount) + count(garden_cm_worker_amount)`:                    "9",
			`gardenlet_scrape_failure_total{kind="shoot-controller"}`:                            "0",
			`garden_scrape_failure_total{kind="project-controller"}`:                             "0",
		} {
			assert.Equal(c, []string{want}, s.values(c, query), query)
		}
	})
}
