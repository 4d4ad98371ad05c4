package redact

import "testing"

func TestWithoutCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"https://bot:hush@git.example.invalid/shop":               "https://git.example.invalid/shop",
		"https://hush@git.example.invalid/shop":                   "https://git.example.invalid/shop",
		"https://bot:p@hush@git.example.invalid/shop":             "https://git.example.invalid/shop",
		"https://bot:two words@git.example.invalid/shop":          "https://git.example.invalid/shop",
		"https://git.example.invalid/shop?token=hush":             "https://git.example.invalid/shop",
		"git::https://bot:hush@git.example.invalid/shop":          "git::https://git.example.invalid/shop",
		"https://admin:hush@127.0.0.1:6443":                       "https://127.0.0.1:6443",
		"git@forge:team/shop.git?ref=v1":                          "forge:team/shop.git",
		"git@forge:/srv/shop.git":                                 "forge:/srv/shop.git",
		"bot:hush@git.example.invalid/shop":                       "git.example.invalid/shop",
		"git.example.invalid/shop//base?token=hush":               "git.example.invalid/shop//base",
		`get "https://a:hush@x.invalid/f?sig=hush": and http://b`: `get "https://x.invalid/f": and http://b`,
		"app@v1.2/overlay":                                        "app@v1.2/overlay",
		"error: is base/why?.yaml there?":                         "error: is base/why?.yaml there?",
	} {
		if got := WithoutCredentials(text); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
