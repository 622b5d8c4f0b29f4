package markdown_test

import (
	"testing"

	"kedge/internal/markdown"
)

func TestTextStaysText(t *testing.T) {
	for _, row := range []struct{ got, want string }{
		{markdown.Text("prod/web-2 is größer."), "prod/web-2 is größer."},
		{markdown.Text("a|b\n# <img> [x](y) *z*"), `a\|b \# \<img\> \[x\](y) \*z\*`},
		{markdown.Text("- item"), `\- item`},
		{markdown.Text("12. item"), `12\. item`},
		{markdown.Text("@all https://a.example www.b.example"), `@&#8288;all https\://a.example www\.b.example`},
		{markdown.Code(""), ""},
		{markdown.Code("a``b\nc"), "```a``b c```"},
		{markdown.Code("`a"), "`` `a ``"},
		{markdown.Cell("a|b"), "`a\\|b`"},
		{markdown.Fence("diff", "```\nx\n"), "````diff\n```\nx\n````\n"},
		{markdown.Table([]string{"A", "B"}, [][]string{{"1", "2"}}), "| A | B |\n|---|---|\n| 1 | 2 |\n"},
	} {
		if row.got != row.want {
			t.Errorf("got %q, want %q", row.got, row.want)
		}
	}
}
