/* The informers and secondary controllers for one watched namespace, or for all namespaces. */
#pragma once

#include "controller/resources/pod_template_controller.h"
#include "controller/resources/setting_controller.h"

/* A failure, such as HTTP 403, does not block other namespaces. */
typedef struct {
    const Informer *nodes; /* shared by all namespaces */
    Informer *eds, *ers, *pods;
    SettingController *settings;
    PodTemplateController *pod_templates;
} NamespaceInformers;

/* Does not cover the Settings and the PodTemplates. */
static inline bool namespace_informers_have_synced(const NamespaceInformers *informers)
{
    return informer_has_synced(informers->nodes) && informer_has_synced(informers->eds) &&
           informer_has_synced(informers->ers) && informer_has_synced(informers->pods);
}
