package test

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
)

const monitoring = "../deploy/monitoring/"

func TestTheAlertsFireWhenTheyShould(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("needs promtool")
	}
	assert.Contains(t, start(t, nil, promtool, "test", "rules", monitoring+"alerts_test.yaml").succeeds(t), "SUCCESS")
}

// scraper is a Prometheus. Its URL is empty if the machine has none.
type scraper struct{ url, target string }

func (g *garden) scraped(t *testing.T) scraper {
	path, err := exec.LookPath("prometheus")
	if err != nil {
		return scraper{}
	}
	config := fmt.Sprintf("scrape_configs: [{job_name: espalier, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", strings.TrimPrefix(g.metricsURL, "http://"))
	p := start(t, nil, path, "--config.file", writeFile(t, config), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", "127.0.0.1:0")
	t.Cleanup(p.kill)
	return scraper{"http://" + p.prints(t, `"Listening on".* address=(\S+)`)[1], g.metricsURL}
}

// values leaves out NaN, which is what a quantile of nothing gives.
func (s scraper) values(t require.TestingT, query string) (values []string) {
	var answer struct {
		Data struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(get(t, s.url+"/api/v1/query?query="+url.QueryEscape(query))), &answer))
	for _, r := range answer.Data.Result {
		if value := strings.Trim(string(r.Value[1]), `"`); value != "NaN" {
			values = append(values, value)
		}
	}
	return values
}

// answersTheDashboard comes at the end of TestEveryStuckStateIsExplained.
func (s scraper) answersTheDashboard(t *testing.T) {
	if s.url == "" {
		t.Skip("needs prometheus")
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile(monitoring+"dashboard.json"))(t), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	eventually(t, func(c *assert.CollectT) {
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				assert.NotEmpty(c, s.values(c, target.Expr), target.Expr)
			}
		}
		for _, series := range regexp.MustCompile(`espalier_\w+`).FindAllString(string(must(os.ReadFile(monitoring+"alerts.yaml"))(c)), -1) {
			assert.NotEmpty(c, s.values(c, series), series)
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
