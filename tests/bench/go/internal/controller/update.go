package controller

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "kubegraft.dev/bench/api/v1"
	"kubegraft.dev/bench/internal/desired"
)

// CreateOrUpdate keeps the server's defaults, so that an unchanged child needs no write.
func CreateOrUpdate(ctx context.Context, c client.Client, app *v1.App) error {
	return createOrUpdate(ctx, c, app, true)
}

// CreateOrUpdateWorker leaves out the Service.
func CreateOrUpdateWorker(ctx context.Context, c client.Client, app *v1.App) error {
	return createOrUpdate(ctx, c, app, false)
}

func createOrUpdate(ctx context.Context, c client.Client, app *v1.App, withService bool) error {
	ensure := func(child client.Object, mutate func()) error {
		child.SetNamespace(app.Namespace)
		child.SetName(app.Name)
		_, err := ctrl.CreateOrUpdate(ctx, c, child, func() error {
			child.SetLabels(desired.Labels())
			mutate()
			return ctrl.SetControllerReference(app, child, c.Scheme())
		})
		return err
	}

	config := &corev1.ConfigMap{}
	if err := ensure(config, func() { config.Data = app.Spec.Config }); err != nil {
		return err
	}
	if withService {
		service := &corev1.Service{}
		err := ensure(service, func() {
			service.Spec.Selector = desired.Selector(app)
			service.Spec.Ports = []corev1.ServicePort{{
				Name: "http", Protocol: corev1.ProtocolTCP, Port: desired.Port(app), TargetPort: intstr.FromString("http"),
			}}
		})
		if err != nil {
			return err
		}
	}
	deployment := &appsv1.Deployment{}
	return ensure(deployment, func() {
		if app.Spec.Replicas != nil {
			deployment.Spec.Replicas = app.Spec.Replicas
		}
		deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: desired.Selector(app)}
		pod := &deployment.Spec.Template
		pod.Labels = desired.Selector(app)
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, desired.ConfigAnnotation, desired.ConfigDigest(app))
		if len(pod.Spec.Containers) == 0 {
			pod.Spec.Containers = []corev1.Container{{Name: "app"}}
		}
		container := &pod.Spec.Containers[0]
		container.Image = app.Spec.Image
		container.Ports = []corev1.ContainerPort{{
			Name: "http", Protocol: corev1.ProtocolTCP, ContainerPort: desired.Port(app),
		}}
		container.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: app.Name},
		}}}
	})
}
