package layout

import "testing"

func TestClipKeepsWholeCharacters(t *testing.T) {
	for limit, want := range map[int]string{2: "a…", 3: "aä…", 4: "aäb"} {
		if got := Clip("aäb", limit); got != want {
			t.Errorf("Clip to %d = %q, want %q", limit, got, want)
		}
	}
}

func TestNoCellBreaksATable(t *testing.T) {
	got := Table([][]string{{"NAME", "NOTE"}, {"a\tb\nc", ""}, {"äöüäöüä", "\x1b[K"}}, 6)
	if want := "NAME    NOTE\na b c   -\näöüäö…  [K\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
