package diff

import "github.com/kubectl-kz/kubectl-kz/pkg/record"

// Overlays is the diff of many overlays against a Git revision.
type Overlays struct {
	Against string `json:"against"`
	// Found counts the overlays that were looked at.
	Found    int       `json:"found"`
	Affected []Overlay `json:"overlays"`
}

// Overlay is one overlay that a change affects.
type Overlay struct {
	Dir    string         `json:"dir"`
	Status Status         `json:"status"`
	Record *record.Record `json:"record"`
}

// Status is what a change does to an overlay.
type Status string

// The statuses of affected overlays.
const (
	Changed Status = "changed"
	Added   Status = "added"
	Deleted Status = "deleted"
	Failed  Status = "failed"
)

// Remark is something that is said of an object in some overlays, or of the overlays themselves.
type Remark struct {
	Object, Text string
	Dirs         []string
}

// Risks returns each risk once for each name of an object. They name the workloads that will restart or stay stale.
func (o *Overlays) Risks() []*Remark {
	var risks remarks
	for _, overlay := range o.Affected {
		for _, object := range overlay.Record.Objects {
			for _, risk := range object.Risks {
				risks.add(object.Kind+"/"+object.Name, risk, overlay.Dir)
			}
		}
	}
	return risks.values
}

// NotChecked returns each note once.
func (o *Overlays) NotChecked() []*Remark {
	var notes remarks
	for _, overlay := range o.Affected {
		for _, note := range overlay.Record.Notes {
			notes.add("", note.Message, overlay.Dir)
		}
	}
	return notes.values
}

type remarks struct{ index[[2]string, Remark] }

func (r *remarks) add(object, text, dir string) {
	if remark := r.at([2]string{object, text}); len(remark.Dirs) == 0 || remark.Dirs[len(remark.Dirs)-1] != dir {
		*remark = Remark{object, text, append(remark.Dirs, dir)}
	}
}

// index is a map that keeps its values in the order of their first use.
type index[K comparable, V any] struct {
	byKey  map[K]*V
	values []*V
}

// at returns a key's value, which is zero at first.
func (x *index[K, V]) at(key K) *V {
	if x.byKey == nil {
		x.byKey = map[K]*V{}
	}
	if x.byKey[key] == nil {
		x.byKey[key] = new(V)
		x.values = append(x.values, x.byKey[key])
	}
	return x.byKey[key]
}
