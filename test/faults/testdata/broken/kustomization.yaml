resources: [../new]
images: [{name: busybox, newName: "kz.test/Not-An-Image"}]
