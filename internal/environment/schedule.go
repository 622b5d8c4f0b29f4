package environment

import (
	"strings"
	"time"
	_ "time/tzdata" // schedules name time zones, and an image may have no database of them

	"github.com/robfig/cron/v3"
)

func (d *document) checkWindow(at key, w Window) {
	switch {
	case (w.Allow == "") == (w.Deny == ""):
		d.fail(at, "a window needs either allow or deny").WithHint(`write {allow: "0 9 * * 1-5", for: 8h}`)
	case strings.Contains(w.Allow+w.Deny, "@every"):
		d.fail(at, "a window can't open @every so often, for that has no fixed start").WithHint(`give a time, such as "0 */2 * * *"`)
	case w.Allow != "":
		d.checkSchedule(at.with("allow"), w.Allow)
	default:
		d.checkSchedule(at.with("deny"), w.Deny)
	}
	if w.For == 0 {
		d.fail(at.with("for"), "a window has no length").WithHint("add for: 8h")
	}
}

func (d *document) checkSchedule(at key, text string) {
	const hint = `give minute, hour, day, month and weekday, as in "CRON_TZ=Europe/Berlin 0 8 * * 1-5"`
	if !strings.Contains(text, " ") && strings.Contains(text, "TZ=") { // the parser would panic
		d.fail(at, "the schedule %q has only a time zone", text).WithHint(hint)
	} else if schedule, err := cron.ParseStandard(text); err != nil {
		d.fail(at, "the schedule %q is invalid: %w", text, err).WithHint(hint)
	} else if schedule.Next(time.Now()).IsZero() {
		d.fail(at, "the schedule %q names a day that never comes", text).WithHint(hint)
	}
}
