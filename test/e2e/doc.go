// Package e2e runs the scenarios in testdata through the built plugin, real kubectl and a real API server.
//
//	go test ./test/e2e -run 'TestScenarios/AREA-story'
//
// That starts a cluster of its own, unless KZ_TEST_KUBECONFIG names one (see package harness).
//
// A scenario is a [testscript] file. It has its own HOME, XDG_STATE_HOME and KUBECONFIG, whose default
// namespace is $NAMESPACE, made for it. $NAMESPACE is replaced in its files too. Afterwards that
// namespace is deleted, and so is every Namespace, CRD, ClusterRole and other cluster-wide object whose
// name contains it. $CHECKOUT is the top of the repository. Every record that is left in
// XDG_STATE_HOME, or that json or capture reads, must satisfy the record's JSON Schema.
//
// Beside testscript's own commands there are these. FILE may be stdout or stderr. CODES is an exit
// code or several, as in '3|4'; a process that a signal killed has 128 plus its number.
//
//	exits CODES PROGRAM ARG...
//		Run the program, which must exit so.
//	eventually [-for DURATION] [-stdout REGEXP] [!] PROGRAM ARG...
//		Run it until it succeeds (with !, fails) and its output matches, for up to a minute.
//	terminal CODES ANSWER PROGRAM ARG...
//		Run it on a terminal, with ANSWER and Enter typed ('' types nothing). stdout is all that
//		it wrote there, escape sequences included.
//
//	start NAME PROGRAM ARG...
//		Run it in the background. It is killed when the scenario ends.
//	converse NAME PROGRAM ARG...
//		The same, with stdin and stderr on a terminal, so that things can change while it asks.
//	answer NAME TEXT
//		Type TEXT and Enter on that terminal.
//	await NAME REGEXP
//		Wait up to a minute for it to print a match, on either stream. Sets stdout and stderr.
//	signal NAME INT|TERM|KILL|STOP|CONT
//	finish NAME CODES
//		Wait for it to exit so. Sets stdout and stderr.
//
//	[!] json FILE EXPRESSION
//		Every result of the jq expression must be true, and there must be one. $NAMESPACE and
//		env.NAME work inside it.
//	capture VARIABLE [FILE EXPRESSION]
//		Set a variable to the last stdout, trimmed, or to the result of a jq expression.
//	replace FILE OLD NEW
//		Replace every OLD in the file; there must be one. \n stands for a line break.
//	copydir FROM TO
//		Make TO a copy of the folder FROM, dropping what it held.
//	restore FILE
//		Create the objects of a saved JSON list, with their managed fields. A release's state gets their new UIDs.
//	keypair NAME ed25519|ecdsa
//		Write a new private key to NAME.pem, and its public key to NAME.pub.
//	webhook FILE
//		Serve an admission webhook on loopback, and fill in WEBHOOK_URL and WEBHOOK_CA in the file. It admits an
//		object whose spec.target names a Deployment that exists, and with spec.passesDryRun any dry-run.
//
//	mark
//		Begin the stretch of the audit log that the next two read.
//	writes
//		Set stdout to the accepted writes that touched this scenario's objects, dry runs aside, one
//		a line: "patch deployments/web". `! stdout .` then says that there was none.
//	requests
//		The same for every request, with its status and address: "get configmaps/app 200 /api/...".
//
// A scenario in testdata/clusters has three more contexts: first is the usual cluster, second is another API server,
// and closed is a port on loopback that refuses connections.
//
// Two conditions say what the cluster has. [audit] is an audit log: put it before mark, writes, requests
// and their checks. [testnode] is the test cluster's node, image kz.test/noshell:1 and context kz-test-far.
//
// [testscript]: https://pkg.go.dev/github.com/rogpeppe/go-internal/testscript
package e2e
