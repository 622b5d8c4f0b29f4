package sized

import "testing"

func TestCacheKeepsWhatWasUsedLast(t *testing.T) {
	cache := New[string, int](10)
	holds := func(want string) {
		t.Helper()
		got := ""
		for _, key := range cache.entries.Keys() {
			got += key
		}
		if got != want {
			t.Fatalf("the cache holds %q, want %q", got, want)
		}
	}
	cache.Add("a", 1, 4)
	cache.Add("b", 2, 4)
	cache.Add("b", 2, 4)
	holds("ab")
	cache.Get("a")
	cache.Add("c", 3, 4)
	holds("ac")
	cache.Add("d", 4, 11)
	holds("d")
}
