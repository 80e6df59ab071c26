#include "strategy/revision/template_schema.h"

#include <glib.h>
#include <string.h>

/* The syntax of a field definition is key[:type][rule][=default].
 * The default type is text; []T is a list of T, and {}T is a map from strings to T.
 * The rule is ? for WRITE_IF_PRESENT, ! for WRITE_ALWAYS, ~ for WRITE_OR_NULL and - for WRITE_NEVER. */

#define CONTAINER                                                                                 \
    "name! image command:[]text args:[]text workingDir ports:[]Port envFrom:[]EnvFrom env:[]Env " \
    "resources:Resources! resizePolicy:[]ResizePolicy restartPolicy? volumeMounts:[]Mount "       \
    "volumeDevices:[]Device livenessProbe:Probe? readinessProbe:Probe? startupProbe:Probe? "      \
    "lifecycle:Lifecycle? terminationMessagePath terminationMessagePolicy imagePullPolicy "       \
    "securityContext:ContainerSecurity? stdin:bool stdinOnce:bool tty:bool"
#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

static const struct {
    const char *name, *fields;
    bool pruned;
} SCHEMA_DEFINITIONS[] = {
    {"NodeProfile", "gpus:int? cpu:quantity? memory:quantity? architectures:[]text regions:[]text zones:[]text "
                    "instanceTypes:[]text spot:bool?"},

    {"Template", "metadata:Metadata! spec:Pod!"},
    {"Metadata", "name- generateName namespace selfLink uid resourceVersion generation:int creationTimestamp:time~ "
                 "deletionTimestamp:time? deletionGracePeriodSeconds:int? labels:{}text annotations:{}text "
                 "ownerReferences:[]Owner finalizers:[]text managedFields:[]Manager clusterName-"},
    {"Owner", "apiVersion! kind! name! uid!", .pruned = true},
    {"Manager", "", .pruned = true},
    {"Pod", "volumes:[]Volume initContainers:[]Container containers:[]Container~ "
            "ephemeralContainers:[]EphemeralContainer restartPolicy terminationGracePeriodSeconds:int? "
            "activeDeadlineSeconds:int? dnsPolicy nodeSelector:{}text serviceAccountName serviceAccount "
            "automountServiceAccountToken:bool? nodeName hostNetwork:bool hostPID:bool hostIPC:bool "
            "shareProcessNamespace:bool? securityContext:PodSecurity? imagePullSecrets:[]Reference hostname subdomain "
            "affinity:Affinity? schedulerName tolerations:[]Toleration hostAliases:[]HostAlias priorityClassName "
            "priority:int? dnsConfig:Dns? readinessGates:[]ReadinessGate runtimeClassName? enableServiceLinks:bool? "
            "preemptionPolicy? overhead:{}quantity topologySpreadConstraints:[]Spread setHostnameAsFQDN:bool? "
            "os:Named? hostUsers:bool? schedulingGates:[]Named resourceClaims:[]PodClaim"},
    {"Reference", "name"},
    {"OptionalReference", "name optional:bool?"},
    {"Named", "name!"},
    {"Pair", "name! value!"},
    {"HostAlias", "ip! hostnames:[]text"},
    {"Dns", "nameservers:[]text searches:[]text options:[]DnsOption"},
    {"DnsOption", "name value?"},
    {"ReadinessGate", "conditionType!"},
    {"PodClaim", "name! resourceClaimName? resourceClaimTemplateName?"},

    {"Container", CONTAINER},
    {"EphemeralContainer", CONTAINER " targetContainerName"},
    {"Port", "name hostPort:int containerPort:int! protocol=\"TCP\" hostIP"},
    {"Resources", "limits:{}quantity requests:{}quantity claims:[]Claim"},
    {"Claim", "name! request"},
    {"ResizePolicy", "resourceName! restartPolicy!"},
    {"Mount", "name! readOnly:bool recursiveReadOnly? mountPath! subPath mountPropagation? subPathExpr"},
    {"Device", "name! devicePath!"},
    {"Env", "name! value valueFrom:EnvSource?"},
    {"EnvSource", "fieldRef:FieldRef? resourceFieldRef:ResourceRef? configMapKeyRef:KeyRef? secretKeyRef:KeyRef?"},
    {"FieldRef", "apiVersion fieldPath!"},
    {"ResourceRef", "containerName resource! divisor:quantity!"},
    {"KeyRef", "name key! optional:bool?"},
    {"EnvFrom", "prefix configMapRef:OptionalReference? secretRef:OptionalReference?"},
    {"Probe", "exec:Exec? httpGet:HttpGet? tcpSocket:TcpSocket? grpc:Grpc? initialDelaySeconds:int timeoutSeconds:int "
              "periodSeconds:int successThreshold:int failureThreshold:int terminationGracePeriodSeconds:int?"},
    {"Lifecycle", "postStart:Hook? preStop:Hook?"},
    {"Hook", "exec:Exec? httpGet:HttpGet? tcpSocket:TcpSocket? sleep:Sleep?"},
    {"Exec", "command:[]text"},
    {"HttpGet", "path port:port! host scheme httpHeaders:[]Pair"},
    {"TcpSocket", "port:port! host"},
    {"Grpc", "port:int! service!"},
    {"Sleep", "seconds:int!"},

    {"ContainerSecurity", "capabilities:Capabilities? privileged:bool? seLinuxOptions:SeLinux? windowsOptions:Windows? "
                          "runAsUser:int? runAsGroup:int? runAsNonRoot:bool? readOnlyRootFilesystem:bool? "
                          "allowPrivilegeEscalation:bool? procMount? seccompProfile:Profile? appArmorProfile:Profile?"},
    {"PodSecurity", "seLinuxOptions:SeLinux? windowsOptions:Windows? runAsUser:int? runAsGroup:int? runAsNonRoot:bool? "
                    "supplementalGroups:[]int supplementalGroupsPolicy? fsGroup:int? sysctls:[]Pair "
                    "fsGroupChangePolicy? seccompProfile:Profile? appArmorProfile:Profile?"},
    {"Capabilities", "add:[]text drop:[]text"},
    {"SeLinux", "user role type level"},
    {"Windows", "gmsaCredentialSpecName? gmsaCredentialSpec? runAsUserName? hostProcess:bool?"},
    {"Profile", "type! localhostProfile?"},

    {"Affinity", "nodeAffinity:NodeAffinity? podAffinity:PodAffinity? podAntiAffinity:PodAffinity?"},
    {"NodeAffinity", REQUIRED ":NodeTerms? " PREFERRED ":[]WeightedNodeTerm"},
    {"NodeTerms", "nodeSelectorTerms:[]NodeTerm~"},
    {"WeightedNodeTerm", "weight:int! preference:NodeTerm!"},
    {"NodeTerm", "matchExpressions:[]Requirement matchFields:[]Requirement"},
    {"Requirement", "key! operator! values:[]text"},
    {"PodAffinity", REQUIRED ":[]PodTerm " PREFERRED ":[]WeightedPodTerm"},
    {"WeightedPodTerm", "weight:int! podAffinityTerm:PodTerm!"},
    {"PodTerm", "labelSelector:Selector? namespaces:[]text topologyKey! namespaceSelector:Selector? "
                "matchLabelKeys:[]text mismatchLabelKeys:[]text"},
    {"Selector", "matchLabels:{}text matchExpressions:[]Requirement"},
    {"Toleration", "key operator value effect tolerationSeconds:int?"},
    {"Spread", "maxSkew:int! topologyKey! whenUnsatisfiable! labelSelector:Selector? minDomains:int? "
               "nodeAffinityPolicy? nodeTaintsPolicy? matchLabelKeys:[]text"},

    {"Volume", "name! hostPath:HostPath? emptyDir:EmptyDir? gcePersistentDisk:GceDisk? awsElasticBlockStore:AwsDisk? "
               "gitRepo:GitRepo? secret:Secret? nfs:Nfs? iscsi:Iscsi? glusterfs:Gluster? "
               "persistentVolumeClaim:VolumeClaim? rbd:Rbd? flexVolume:Flex? cinder:Cinder? cephfs:Ceph? "
               "flocker:Flocker? downwardAPI:Downward? fc:FibreChannel? azureFile:AzureFile? configMap:ConfigMap? "
               "vsphereVolume:Vsphere? quobyte:Quobyte? azureDisk:AzureDisk? photonPersistentDisk:Photon? "
               "projected:Projected? portworxVolume:Portworx? scaleIO:ScaleIo? storageos:StorageOs? csi:Csi? "
               "ephemeral:Ephemeral? image:Image?"},
    {"HostPath", "path! type?"},
    {"EmptyDir", "medium sizeLimit:quantity?"},
    {"Secret", "secretName items:[]KeyFile defaultMode:int? optional:bool?"},
    {"ConfigMap", "name items:[]KeyFile defaultMode:int? optional:bool?"},
    {"KeyFile", "key! path! mode:int?"},
    {"Downward", "items:[]DownwardFile defaultMode:int?"},
    {"DownwardFile", "path! fieldRef:FieldRef? resourceFieldRef:ResourceRef? mode:int?"},
    {"VolumeClaim", "claimName! readOnly:bool"},
    {"Csi", "driver! readOnly:bool? fsType? volumeAttributes:{}text nodePublishSecretRef:Reference?"},
    {"Nfs", "server! path! readOnly:bool"},
    {"Image", "reference pullPolicy"},
    {"Projected", "sources:[]Projection~ defaultMode:int?"},
    {"Projection", "secret:ProjectedKeys? downwardAPI:ProjectedDownward? configMap:ProjectedKeys? "
                   "serviceAccountToken:Token? clusterTrustBundle:TrustBundle?"},
    {"ProjectedKeys", "name items:[]KeyFile optional:bool?"},
    {"ProjectedDownward", "items:[]DownwardFile"},
    {"Token", "audience expirationSeconds:int? path!"},
    {"TrustBundle", "name? signerName? labelSelector:Selector? optional:bool? path!"},
    {"Ephemeral", "volumeClaimTemplate:ClaimTemplate?"},
    {"ClaimTemplate", "metadata:ClaimMetadata! spec:ClaimSpec!"},
    {"ClaimMetadata", "creationTimestamp:time~", .pruned = true},
    {"ClaimSpec", "accessModes:[]text selector:Selector? resources:ClaimResources! volumeName storageClassName? "
                  "volumeMode? dataSource:DataSource? dataSourceRef:DataSourceRef? volumeAttributesClassName?"},
    {"ClaimResources", "limits:{}quantity requests:{}quantity"},
    {"DataSource", "apiGroup~ kind! name!"},
    {"DataSourceRef", "apiGroup~ kind! name! namespace?"},

    {"GceDisk", "pdName! fsType partition:int readOnly:bool"},
    {"AwsDisk", "volumeID! fsType partition:int readOnly:bool"},
    {"AzureFile", "secretName! shareName! readOnly:bool"},
    {"AzureDisk", "diskName! diskURI! cachingMode? fsType?=\"ext4\" readOnly:bool?=false kind?"},
    {"Cinder", "volumeID! fsType readOnly:bool secretRef:Reference?"},
    {"Vsphere", "volumePath! fsType storagePolicyName storagePolicyID"},
    {"Photon", "pdID! fsType"},
    {"Portworx", "volumeID! fsType readOnly:bool"},
    {"Iscsi", "targetPortal! iqn! lun:int! iscsiInterface=\"default\" fsType readOnly:bool portals:[]text "
              "chapAuthDiscovery:bool chapAuthSession:bool secretRef:Reference? initiatorName?"},
    {"Gluster", "endpoints! path! readOnly:bool"},
    {"Rbd", "monitors:[]text~ image! fsType pool=\"rbd\" user=\"admin\" keyring=\"/etc/ceph/keyring\" "
            "secretRef:Reference? readOnly:bool"},
    {"Ceph", "monitors:[]text~ path user secretFile secretRef:Reference? readOnly:bool"},
    {"FibreChannel", "targetWWNs:[]text lun:int? fsType readOnly:bool wwids:[]text"},
    {"Quobyte", "registry! volume! readOnly:bool user group tenant"},
    {"GitRepo", "repository! revision directory"},
    {"Flex", "driver! fsType secretRef:Reference? readOnly:bool options:{}text"},
    {"Flocker", "datasetName datasetUUID"},
    {"ScaleIo", "gateway! system! secretRef:Reference~ sslEnabled:bool protectionDomain storagePool "
                "storageMode=\"ThinProvisioned\" volumeName fsType=\"xfs\" readOnly:bool"},
    {"StorageOs", "volumeName volumeNamespace fsType readOnly:bool secretRef:Reference?"},
};

/* Terminates `text` at the first `separator`, and returns the remainder. Returns NULL if there is no separator. */
static char *split_at_separator(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (!found)
        return NULL;
    *found = '\0';
    return found + 1;
}

static void parse_field_type(const char *name, SchemaField *field)
{
    static const char *const scalars[VALUE_OBJECT] = {"text", "int", "bool", "port", "quantity", "time"};
    if (*name == '[' || *name == '{') {
        field->cardinality = *name == '[' ? CARDINALITY_LIST : CARDINALITY_MAP;
        name += 2;
    }
    while (field->type < VALUE_OBJECT && !g_str_equal(scalars[field->type], name))
        field->type++;
    if (field->type == VALUE_OBJECT)
        field->schema = template_schema_get(name);
}

/* Modifies `definition` in place. The result points into it, so it must not be freed. */
static SchemaField parse_field(char *definition)
{
    static const char rule_suffixes[] = {
        [WRITE_IF_PRESENT] = '?', [WRITE_ALWAYS] = '!', [WRITE_OR_NULL] = '~', [WRITE_NEVER] = '-'};
    SchemaField field = {.key = definition, .default_json = split_at_separator(definition, '=')};
    for (WriteRule rule = WRITE_IF_PRESENT; rule <= WRITE_NEVER; rule++)
        if (split_at_separator(definition, rule_suffixes[rule]))
            field.rule = rule;
    const char *type = split_at_separator(definition, ':');
    parse_field_type(type ? type : "text", &field);
    return field;
}

const Schema *template_schema_get(const char *name)
{
    static Schema schemas[G_N_ELEMENTS(SCHEMA_DEFINITIONS)];
    size_t index = 0;
    while (!g_str_equal(SCHEMA_DEFINITIONS[index].name, name))
        index++;
    Schema *schema = &schemas[index];
    if (!schema->fields) {
        g_autofree char **definitions = g_strsplit(SCHEMA_DEFINITIONS[index].fields, " ", -1);
        schema->field_count = g_strv_length(definitions);
        schema->fields = g_new(SchemaField, schema->field_count + 1);
        schema->pruned = SCHEMA_DEFINITIONS[index].pruned;
        for (size_t i = 0; i < schema->field_count; i++)
            schema->fields[i] = parse_field(definitions[i]);
    }
    return schema;
}
