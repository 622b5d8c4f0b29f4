// Package markdown puts users' text into GitHub-flavoured Markdown so that it
// stays text: it opens no markup, link, tag or mention, and breaks no table.
package markdown

import (
	"strings"
	"unicode"
)

// Text escapes s for a paragraph, a heading or a table cell. Line breaks become spaces.
func Text(s string) string {
	var b strings.Builder
	s = strings.TrimSpace(oneLine(s))
	for i, r := range s {
		switch {
		case r == '@':
			// Forges find mentions after unescaping, so only an invisible joiner stops them.
			b.WriteString("@&#8288;")
			continue
		case strings.ContainsRune("\\`*_[]<>&|~#$!", r), opensBlock(s[:i], r), opensLink(s[:i], s[i:]):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// opensBlock reports whether r would make a list item or a rule of the line that starts with before.
func opensBlock(before string, r rune) bool {
	if before == "" {
		return strings.ContainsRune("-+=", r)
	}
	return (r == '.' || r == ')') && strings.Trim(before, "0123456789") == ""
}

func opensLink(before, rest string) bool {
	return strings.HasPrefix(rest, "://") || rest[0] == '.' && strings.HasSuffix(before, "www")
}

// Code makes an inline code span of s, on one line. In a table, use Cell.
func Code(s string) string {
	if s = oneLine(s); s == "" {
		return ""
	}
	ticks := backticks(s, 1)
	if strings.Trim(s, "` ") != s {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Cell is Code for a table cell, which a bare | would end even inside a span.
func Cell(s string) string {
	return strings.ReplaceAll(Code(s), "|", `\|`)
}

// Fence makes a code block that no line of s can close. It ends with a line break.
func Fence(language, s string) string {
	ticks := backticks(s, 3)
	return ticks + language + "\n" + strings.TrimSuffix(s, "\n") + "\n" + ticks + "\n"
}

// Table lays out cells that Text or Cell has escaped. It ends with a line break.
func Table(header []string, rows [][]string) string {
	var b strings.Builder
	b.WriteString("| " + strings.Join(header, " | ") + " |\n" + strings.Repeat("|---", len(header)) + "|\n")
	for _, row := range rows {
		b.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return b.String()
}

// backticks returns a run of at least least backticks that is longer than any in s.
func backticks(s string, least int) string {
	run := 0
	for _, r := range s {
		if r != '`' {
			run = 0
			continue
		}
		run++
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}
