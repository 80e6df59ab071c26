subdir('unit')
subdir('simulation')
subdir('fuzz')

executable('kube-driver', 'e2e/kube_driver.c', 'unit/kube/record_to_json.c', dependencies: kube)
