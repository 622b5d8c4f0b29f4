package cli

import (
	"fmt"
	"strings"
	"testing"
)

func TestAccountsAreBoundOrRefused(t *testing.T) {
	for bindings, want := range map[string]string{
		"":                 "dev= prod=",
		"prod=shop/ci":     "dev= prod=system:serviceaccount:shop:ci",
		"a/b prod=shop/ci": "dev=system:serviceaccount:a:b prod=system:serviceaccount:shop:ci",
		"pord=shop/ci":     `"pord" is not one of dev, prod`,
		"=shop/ci":         `"" is not one of`,
		"prod=ci":          "give NAMESPACE/NAME",
		"prod=":            "give NAMESPACE/NAME",
		"dev=a/b dev=a/c":  "already",
	} {
		users, err := parseAccounts(strings.Fields(bindings), []string{"dev", "prod"})
		got := fmt.Sprintf("dev=%s prod=%s", users["dev"], users["prod"])
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %s, %v; want %s", bindings, got, err, want)
		}
	}
}
