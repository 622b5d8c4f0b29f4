package state

import (
	"context"
	"time"

	"kedge/internal/drift"
	"kedge/internal/report"
)

const (
	kindDrift  = "drift"
	kindReport = "report"

	// maxFindings bounds the open findings and the repairs in a record.
	maxFindings = 500
)

// DriftRecord is the recent drift of an id, and where its reports stand.
type DriftRecord struct {
	// Open is the drift that kedge has not undone.
	Open []drift.Finding `json:"open,omitempty"`
	// Repairs holds the latest repairs, oldest first, whether reported or not.
	Repairs []drift.Finding `json:"repairs,omitempty"`
	// Unreported counts the repairs since the last report; Repairs may hold fewer.
	Unreported int `json:"unreported,omitempty"`

	Schedule string `json:"schedule,omitempty"`
	// Reported is when the last report was made, and Due when the next is.
	Reported time.Time `json:"reported,omitzero"`
	Due      time.Time `json:"due,omitzero"`
}

// AddRepair records a repair, and forgets the oldest if the record is full.
func (r *DriftRecord) AddRepair(f drift.Finding) {
	r.Repairs = append(r.Repairs[max(0, len(r.Repairs)-maxFindings+1):], Shorten(f))
	r.Unreported++
}

// Drift reads the drift record. It is empty if there is none.
func (s *Store) Drift(ctx context.Context) (*DriftRecord, error) {
	record := &DriftRecord{}
	_, err := s.read(ctx, kindDrift, record)
	return record, err
}

// SaveDrift writes as much of the record as fits, unless it is unchanged.
func (s *Store) SaveDrift(ctx context.Context, r DriftRecord) error {
	r.Open, r.Repairs = fitFindings(r.Open, maxRecord/2), fitFindings(r.Repairs, maxRecord/2)
	if _, exists := s.stored.Load(s.name(kindDrift)); !exists && marshal(r) == marshal(DriftRecord{}) {
		return nil
	}
	return s.write(ctx, kindDrift, kindDrift, r)
}

// LastReport returns the latest scheduled report, or nil if none was made.
func (s *Store) LastReport(ctx context.Context) (*report.Report, error) {
	last := &report.Report{}
	if found, err := s.read(ctx, kindReport, last); !found || err != nil {
		return nil, err
	}
	return last, nil
}

// SaveReport replaces the latest report with as much of r as fits.
func (s *Store) SaveReport(ctx context.Context, r report.Report) error {
	for _, list := range []*[]drift.Finding{&r.Open, &r.Conflicts, &r.Repaired} {
		*list = fitFindings(*list, maxRecord*3/10)
	}
	r.Suspended = newest(r.Suspended, maxRecord/10)
	return s.write(ctx, kindReport, kindReport, r)
}

func fitFindings(all []drift.Finding, size int) []drift.Finding {
	short := []drift.Finding{}
	for _, f := range all[max(0, len(all)-maxFindings):] {
		short = append(short, Shorten(f))
	}
	return newest(short, size)
}
