// The logic of guests/examples/app as a controller-runtime operator.
package main

import (
	"flag"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "kubegraft.dev/bench/api/v1"
	apps "kubegraft.dev/bench/internal/controller"
	"kubegraft.dev/bench/internal/desired"
)

func main() {
	useApply := flag.Bool("apply", false, "write with server-side apply, not CreateOrUpdate")
	isWorker := flag.Bool("worker", false, "write with CreateOrUpdate, and make no Service")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	reconciler := &apps.Reconciler{Write: apps.CreateOrUpdate}
	if *useApply {
		reconciler.Write = apps.Apply
	} else if *isWorker {
		reconciler.Write = apps.CreateOrUpdateWorker
	}
	if err := run(reconciler, *isWorker); err != nil {
		log.Fatal(err)
	}
}

func run(reconciler *apps.Reconciler, isWorker bool) error {
	if err := v1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	config := ctrl.GetConfigOrDie()
	config.QPS = -1

	ours := cache.ByObject{Label: labels.SelectorFromSet(desired.Labels())}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&corev1.ConfigMap{}: ours, &corev1.Service{}: ours, &appsv1.Deployment{}: ours,
			},
		},
	})
	if err != nil {
		return err
	}
	reconciler.Client = manager.GetClient()
	watches := ctrl.NewControllerManagedBy(manager).
		For(&v1.App{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}).
		Owns(&appsv1.Deployment{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16})
	if !isWorker {
		watches = watches.Owns(&corev1.Service{})
	}
	if err := watches.Complete(reconciler); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
