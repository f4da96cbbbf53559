package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const configAnnotation = "examples.kubegraft.dev/config"

type reconciler struct {
	client client.Client
	// write makes the three children what the App asks for.
	write func(context.Context, client.Client, *App) error
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	app := &App{}
	if err := r.client.Get(ctx, request.NamespacedName, app); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.write(ctx, r.client, app); err != nil {
		return ctrl.Result{}, err
	}
	deployment := &appsv1.Deployment{}
	err := r.client.Get(ctx, request.NamespacedName, deployment)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	before := app.DeepCopy()
	setStatus(app, deployment)
	if equality.Semantic.DeepEqual(before.Status, app.Status) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.client.Status().Patch(ctx, app, client.MergeFrom(before))
}

func setStatus(app *App, deployment *appsv1.Deployment) {
	wanted, live := *cmp.Or(deployment.Spec.Replicas, new(int32)), deployment.Status
	ready := metav1.Condition{
		Type:    "Ready",
		Status:  metav1.ConditionFalse,
		Reason:  "Progressing",
		Message: fmt.Sprintf("%d of %d pods are ready", live.ReadyReplicas, wanted),
	}
	seen := deployment.Generation > 0 && live.ObservedGeneration >= deployment.Generation
	if seen && live.Replicas == wanted && live.UpdatedReplicas == wanted && live.ReadyReplicas == wanted {
		ready.Status, ready.Reason = metav1.ConditionTrue, "Available"
	}
	app.Status.ObservedGeneration = app.Generation
	app.Status.ReadyReplicas = &live.ReadyReplicas
	meta.SetStatusCondition(&app.Status.Conditions, ready)
}

func managedBy() map[string]string {
	return map[string]string{"app.kubernetes.io/managed-by": "bench"}
}

func (app *App) selector() map[string]string {
	return map[string]string{"app.kubernetes.io/name": app.Name, "examples.kubegraft.dev/app": app.Name}
}

func (app *App) port() int32 {
	return cmp.Or(app.Spec.Port, 8080)
}

func (app *App) configDigest() string {
	text, _ := json.Marshal(app.Spec.Config) // A map of strings always encodes.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
