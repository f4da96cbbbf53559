package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// createOrUpdate keeps the server's defaults, so that an unchanged child needs no write.
func createOrUpdate(ctx context.Context, c client.Client, app *App) error {
	ensure := func(child client.Object, mutate func()) error {
		child.SetNamespace(app.Namespace)
		child.SetName(app.Name)
		_, err := ctrl.CreateOrUpdate(ctx, c, child, func() error {
			child.SetLabels(managedBy())
			mutate()
			return ctrl.SetControllerReference(app, child, c.Scheme())
		})
		return err
	}

	config := &corev1.ConfigMap{}
	if err := ensure(config, func() { config.Data = app.Spec.Config }); err != nil {
		return err
	}
	service := &corev1.Service{}
	err := ensure(service, func() {
		service.Spec.Selector = app.selector()
		service.Spec.Ports = []corev1.ServicePort{{
			Name: "http", Protocol: corev1.ProtocolTCP, Port: app.port(), TargetPort: intstr.FromString("http"),
		}}
	})
	if err != nil {
		return err
	}
	deployment := &appsv1.Deployment{}
	return ensure(deployment, func() {
		if app.Spec.Replicas != nil {
			deployment.Spec.Replicas = app.Spec.Replicas
		}
		deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: app.selector()}
		pod := &deployment.Spec.Template
		pod.Labels = app.selector()
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, configAnnotation, app.configDigest())
		if len(pod.Spec.Containers) == 0 {
			pod.Spec.Containers = []corev1.Container{{Name: "app"}}
		}
		container := &pod.Spec.Containers[0]
		container.Image = app.Spec.Image
		container.Ports = []corev1.ContainerPort{{
			Name: "http", Protocol: corev1.ProtocolTCP, ContainerPort: app.port(),
		}}
		container.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: app.Name},
		}}}
	})
}
