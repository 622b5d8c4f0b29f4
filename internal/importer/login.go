package importer

import "net/url"

// dropLogin takes out of an address what must not go into Git, and reports whether there was any.
func dropLogin(address *url.URL) bool {
	had := address.User != nil || address.RawQuery != ""
	address.User, address.RawQuery = nil, ""
	return had
}

func (r *release) noteLogin(address *url.URL) {
	r.note("%s needs credentials or a CA: give them to kedge with --chart-credentials or --chart-ca-file", address.Host)
}
