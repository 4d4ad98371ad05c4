package render

import (
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/mergeschema"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
)

func TestImagesAreSetAsInTheLibrary(t *testing.T) {
	entries := []string{
		"{name: web, newTag: '1.10'}", "{name: web, tagSuffix: -x}", "{name: web, newName: 'yes'}", "{name: web, digest: 'sha256:ab'}",
		"{name: web, newName: web/v2, newTag: v2, digest: 'sha256:ab'}", "{name: '.*', newName: other}", "{name: web}",
	}
	specs := []string{
		"{containers: [{image: web}, {image: 'web:1'}, {image: \"web@sha256:cd\"}, {image: db}], initContainers: [{image: web}]}",
		"{template: {spec: {containers: [{image: web}, {name: none}, {image: ''}, {image: null}, {image: 5}]}}}",
		"{jobs: [{containers: [{image: 'web:1', containers: [{image: 'web:1'}]}]}], other: {containers: {image: web}}}",
		"{containers: [{image: web}, {image: {name: web}}]}",
		"{containers: [{image: web}, web]}",
	}
	for _, entry := range entries {
		for _, spec := range specs {
			t.Run(entry+spec, func(t *testing.T) {
				rendertest.Write(t, "-- kustomization.yaml --\nresources: [app.yaml]\nimages: ["+entry+"]\n"+
					"-- app.yaml --\napiVersion: example.test/v1\nkind: App\nmetadata: {name: app}\nspec: "+spec+"\n")
				if problem, _ := difference(".", Options{}, mergeschema.WithSmall); problem != "" {
					t.Error(problem)
				}
			})
		}
	}
}
