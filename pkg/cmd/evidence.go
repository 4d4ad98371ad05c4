package cmd

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/printer"
)

var errNothingToSign = errors.New("--sign-key needs --record, which names the file to sign")

// addRecordFileFlags is for a command that only reads, and so keeps no record unless it is asked to.
func addRecordFileFlags(flags *pflag.FlagSet, options *journal.Options) {
	flags.StringVar(&options.File, "record", "", "Write the record to this file")
	addSignKeyFlag(flags, options)
}

func addSignKeyFlag(flags *pflag.FlagSet, options *journal.Options) {
	flags.StringVar(&options.SignKey, "sign-key", "", "Sign the record with this Ed25519 or ECDSA private key (PEM)")
}

// printEvidence prints a record in a format of -o, or calls printText if there is none.
func (a *app) printEvidence(evidence printer.Evidence, format string, printText func()) {
	switch format {
	case "json":
		a.out.JSON(evidence.Record)
	case "markdown":
		a.out.RecordMarkdown(evidence)
	case "html":
		a.out.RecordHTML(evidence)
	default:
		printText()
	}
}
