package e2e

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// gauge is something that must not grow while the agent works.
type gauge struct {
	name string
	// slack is the growth that is put down to noise, besides a tenth.
	slack   float64
	read    func(metrics string) float64
	samples []float64
}

func (s *scenario) metricGauge(name string, slack float64) *gauge {
	line := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`)
	return &gauge{name: name, slack: slack, read: func(metrics string) float64 {
		match := line.FindStringSubmatch(metrics)
		if match == nil {
			s.Fatalf("there is no metric %s", name)
		}
		value, err := strconv.ParseFloat(match[1], 64)
		s.check(err)
		return value
	}}
}

// quarters returns the median of each quarter of the samples.
func (g *gauge) quarters() (medians [4]float64) {
	for i := range medians {
		quarter := slices.Sorted(slices.Values(g.samples[i*len(g.samples)/4 : (i+1)*len(g.samples)/4]))
		medians[i] = quarter[len(quarter)/2]
	}
	return medians
}

func bytesBelow(dir string) (total float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil { // files come and go
				total += float64(info.Size())
			}
		}
		return nil
	})
	return total
}

// residentBelow adds up the memory of a process's children.
func residentBelow(pid int) (total float64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // threads and children come and go
		for child := range strings.FieldsSeq(string(children)) {
			var virtual, resident int
			statm, _ := os.ReadFile("/proc/" + child + "/statm")
			_, _ = fmt.Sscan(string(statm), &virtual, &resident)
			total += float64(resident * os.Getpagesize())
		}
	}
	return total
}

// fleet is an environment of constant size whose releases keep changing.
type fleet struct {
	*scenario
	dice *dice
	// versions holds the value that each release's ConfigMap must have. The oldest is named r<first>.
	versions []int
	first    int
}

func (f *fleet) name(i int) string { return fmt.Sprint("r", f.first+i) }

// folder gives every release a ConfigMap and a Secret, and every tenth a Deployment.
func (f *fleet) folder(i int) files {
	values := fmt.Sprintf("config: {v: \"%d\"}\nsecret: {token: token-%[1]d}\n", f.versions[i])
	if (f.first+i)%10 == 0 {
		values += fmt.Sprintf("tag: v%d\n", f.versions[i])
	}
	return release(f.name(i), values, "history: 2")
}

func (f *fleet) awaitInPlace(indexes ...int) {
	f.Helper()
	for _, i := range indexes {
		f.await("configmap/"+f.name(i), ".data.v", fmt.Sprint(f.versions[i]))
	}
}

// round commits two upgrades, an uninstall and an install, then edits one object and deletes another.
func (f *fleet) round(number int) {
	retired, last := f.name(0), len(f.versions)-1
	f.first, f.versions = f.first+1, append(f.versions[1:], number)
	a, b := f.dice.roll(last), f.dice.roll(last)
	f.versions[a], f.versions[b] = number, number
	f.push(removed(retired), f.folder(a), f.folder(b), f.folder(last))
	f.awaitInPlace(a, b, last)
	f.await("configmap/"+retired, ".kind", absent)

	edited, deleted := f.dice.roll(last), f.dice.roll(last)
	f.patch("configmap/"+f.name(edited), "kubectl-edit", "data: {v: edited}")
	f.delete("configmap/" + f.name(deleted))
	f.awaitInPlace(edited, deleted)
}

func TestSoakOfCommitsAndDriftLeavesTheAgentFlat(t *testing.T) {
	const minRounds = 24
	s := newScenario(t)
	length, err := time.ParseDuration(cmp.Or(os.Getenv("KEDGE_SOAK_LENGTH"), size("0", "30m")))
	s.check(err)
	f := &fleet{scenario: s, dice: newDice(0), versions: make([]int, size(20, 200))}
	for i := range f.versions {
		s.write(f.folder(i))
	}
	s.push()
	address := s.freeAddress()
	a := s.startAgent("prod", "--listen", address)
	for i := range f.versions {
		s.awaitRevision(f.name(i), 1, "deployed")
	}

	gauges := []*gauge{
		s.metricGauge("process_resident_memory_bytes", 8<<20), s.metricGauge("go_memstats_next_gc_bytes", 4<<20),
		s.metricGauge("go_goroutines", 10), s.metricGauge("process_open_fds", 6),
		{name: "the workers' resident bytes", slack: 48 << 20, read: func(string) float64 { return residentBelow(a.PID()) }},
		{name: "lines of metrics", read: func(metrics string) float64 { return float64(strings.Count(metrics, "\n")) }},
		// Each fetch adds a pack to the clone, until a fresh clone replaces some hundreds of them.
		{name: "bytes on disk", slack: 3 << 20, read: func(string) float64 { return bytesBelow(a.user.Home) }},
	}
	pace := time.NewTicker(size(time.Millisecond, 2*time.Second))
	defer pace.Stop()
	rounds := 0
	for began := time.Now(); rounds < minRounds || time.Since(began) < length; {
		<-pace.C
		rounds++
		f.round(rounds)
		metrics := s.awaitPage(address+"/metrics", "kedge_leader")
		for _, g := range gauges {
			g.samples = append(g.samples, g.read(metrics))
		}
	}

	t.Logf("%d rounds at %d releases; the median of each quarter:", rounds, len(f.versions))
	for _, g := range gauges {
		medians := g.quarters()
		if t.Logf("%-32s %10.0f", g.name, medians); medians[3] > 1.1*medians[1]+g.slack { // the first warms up
			t.Errorf("%s grew from %.0f to %.0f", g.name, medians[1], medians[3])
		}
	}
	for i := range f.versions {
		f.awaitInPlace(i)
	}
}
